# The .deb and .rpm packages. "make dist" runs nfpm in the folder that becomes the
# archive of the same platform. There are no scripts: installing enables nothing.
name: madcap
version: ${VERSION}
arch: ${GOARCH}
section: net
maintainer: The madcap project
license: MIT
description: |
  Capture and analyze InfiniBand management datagrams
  madcap records MADs from the kernel, RoCE interfaces, ibdump and ibsim to
  pcapng. madview shows and filters them, and says what is wrong with the fabric.
contents:
  - {src: bin/*, dst: /usr/bin/}
  - {src: man/*, dst: /usr/share/man/man1/}
  - {src: completions/bash/*, dst: /usr/share/bash-completion/completions/}
  - {src: completions/fish/*, dst: /usr/share/fish/vendor_completions.d/}
  - {src: completions/zsh/*, dst: /usr/share/zsh/vendor-completions/, packager: deb}
  - {src: completions/zsh/*, dst: /usr/share/zsh/site-functions/, packager: rpm}
  - {src: madcap.service, dst: /usr/lib/systemd/system/madcap.service}
  - {src: samples, dst: /usr/share/madcap/samples, type: tree}
  - {src: docs, dst: /usr/share/doc/madcap/docs, type: tree}
  - {src: README.md, dst: /usr/share/doc/madcap/README.md}
  - {src: LICENSE, dst: /usr/share/doc/madcap/copyright, packager: deb}
  - {src: LICENSE, dst: /usr/share/licenses/madcap/LICENSE, packager: rpm}
