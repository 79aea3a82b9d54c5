// Package docs tests the manual: every sh block in it runs, and every link leads somewhere.
package docs
