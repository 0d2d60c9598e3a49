PREFIX ?= /usr/local
SWIFT_FLAGS ?=
# The last release, whose manual and stored data still bind.
SINCE ?= 587bd6a
# Ubuntu 24.04's, Debian 13's and a recent one. `make test` covers this system's.
SQLITE_VERSIONS ?= 3.45.1 3.46.1 3.54.1

VERSION := $(shell sed -n 's/.*scrubJayVersion.*"\(.*\)"/\1/p' Sources/ScrubJayFiles/Core/Version.swift)
RELEASE := .build/release/scrubjay
STAGE := .build/stage
VENV := $(CURDIR)/.build/venv
SANITIZED := --sanitize=address --scratch-path .build/asan -Xswiftc -use-ld=lld
PYTHON := PYTHONPATH=Tests PYTHONDONTWRITEBYTECODE=1 python3
# The one that has the distribution's packages.
SYSTEM_PYTHON := PYTHONPATH=Tests PYTHONDONTWRITEBYTECODE=1 /usr/bin/python3
PYPI_PEERS := $$($(VENV)/bin/python -c 'import sqlcipher3, rncryptor, openpyxl, iphone_backup_decrypt' 2>/dev/null && echo SCRUBJAY_TEST_PYTHON=$(VENV)/bin/python)
TEST_PACKAGES := age sqlite3 openssl strace keyutils e2fsprogs xfsprogs btrfs-progs bindfs openssh-client python3-venv \
	git python3-plyvel python3-lmdb python3-dotenv python3-yaml zip unzip cpio zstd xz-utils bzip2 binutils skopeo umoci swtpm tpm2-tools \
	python3-brotli python3-lz4 python3-snappy brotli lz4 xxd python3-pip restic jq \
	gpg gpg-agent sqlcipher chromium firefox-esr gnome-keyring libsecret-tools dbus-daemon dbus-bin
MANUAL := $(wildcard docs/*.md docs/shop.py docs/guides/* docs/reference/* docs/recipes/* docs/example/Package.swift docs/example/Sources/*/*)
SCRIPTS := $(wildcard .ci/*) Tests/Fuzz/run Tests/Boot/guest.sh docs/demo.sh $(wildcard docs/recipes/*.sh)

.PHONY: build libraries demo test test-long test-boot test-tools test-install test-last-release test-memory test-sqlite torture fuzz bench lint install dist clean

build: libraries
	swift build -c release --static-swift-stdlib --product scrubjay $(SWIFT_FLAGS)

libraries:
	@.ci/packages libssl-dev libsqlite3-dev zlib1g-dev libpcre2-dev libutf8proc-dev \
		libyaml-dev libexpat1-dev libtomlplusplus-dev libarchive-dev liblzma-dev libzstd-dev libbz2-dev nettle-dev \
		liblz4-dev libsnappy-dev libbrotli-dev

demo: libraries
	@.ci/packages python3
	swift build --product scrubjay
	@PATH="$(CURDIR)/.build/debug:$$PATH" docs/demo.sh

test: libraries
	@.ci/packages python3
	@$(MAKE) -s test-tools OPTIONAL=--optional || echo "Going on without the peers from PyPI; their tests are skipped by name."
	swift build --build-tests
	env $(PYPI_PEERS) swift test --skip-build
	env $(PYPI_PEERS) PATH="$$PATH:$(VENV)/bin" $(PYTHON) Tests/side_by_side.py Tests/EndToEnd

# Tests the debug build, or $SCRUBJAY_BINARY.
test-long: libraries test-tools
	swift build --build-tests
	env $(PYPI_PEERS) PATH="$$PATH:$(VENV)/bin" $(PYTHON) Tests/side_by_side.py --long Tests/EndToEnd
	env $(PYPI_PEERS) $(SYSTEM_PYTHON) Tests/side_by_side.py Tests/Torture

test-tools:
	@.ci/packages $(OPTIONAL) $(TEST_PACKAGES)
	@$(MAKE) -s $(VENV)/sqlcipher3-binary $(VENV)/rncryptor $(VENV)/openpyxl $(VENV)/iphone-backup-decrypt $(VENV)/cryptography

# Needs `make dist` first. The .deb is tried only as root, in the debootstrap trees that .ci/run makes.
test-install:
	SCRUBJAY_BINARY=$(RELEASE) SCRUBJAY_TEST_SINCE=$(SINCE) $(PYTHON) -m unittest discover -v -s Tests/Install

# Needs root, on Debian for x86-64. Tests the debug build, or $SCRUBJAY_BINARY.
test-boot: libraries
	@.ci/packages debootstrap qemu-system-x86 e2fsprogs age
	$(if $(SCRUBJAY_BINARY),,swift build --product scrubjay)
	$(PYTHON) -m unittest discover -v -s Tests/Boot

# Tests the debug build, or $SCRUBJAY_BINARY.
test-last-release: libraries test-tools
	$(if $(SCRUBJAY_BINARY),,swift build --product scrubjay)
	env $(PYPI_PEERS) PATH="$$PATH:$(VENV)/bin" $(PYTHON) Tests/Compatibility/last_release.py $(SINCE)

test-sqlite: libraries test-tools
	swift build --build-tests
	env $(PYPI_PEERS) $(PYTHON) Tests/Compatibility/sqlite_versions.py $(SQLITE_VERSIONS)

# The C code and the parsers, under AddressSanitizer. Swift's runtime keeps its type metadata, which is no leak.
test-memory: export ASAN_OPTIONS = detect_leaks=0
test-memory: libraries test-tools
	swift build --build-tests $(SANITIZED)
	env $(PYPI_PEERS) swift test --skip-build --disable-xctest $(SANITIZED)
	$(PYTHON) Tests/Fuzz/seeds.py .build/asan/seeds
	for target in $$(.build/asan/debug/ScrubJayFuzz); do \
		SCRUBJAY_FUZZ_TARGET=$$target .build/asan/debug/ScrubJayFuzz .build/asan/seeds/$$target/* || exit; \
	done

torture: build test-tools
	env $(PYPI_PEERS) SCRUBJAY_BINARY=$(RELEASE) SCRUBJAY_TORTURE=all $(SYSTEM_PYTHON) Tests/side_by_side.py Tests/Torture

fuzz: libraries
	Tests/Fuzz/run

bench: build test-tools
	@.ci/packages scrub wipe time gocryptfs fuse3 ripgrep git-filter-repo
	@$(MAKE) -s $(VENV)/kingfisher-bin .build/conda/trivy
	SCRUBJAY_BINARY=$(RELEASE) PYTHONPATH=Tests PATH="$$PATH:$(VENV)/bin:$(CURDIR)/.build/conda/trivy/bin" \
		$(VENV)/bin/python Tests/Benchmark/bench.py $(ROWS)

lint:
	@.ci/packages python3-venv
	@$(MAKE) -s $(VENV)/ruff .build/conda/shellcheck
	swift format lint --strict --recursive Package.swift Sources Tests docs/example/Package.swift docs/example/Sources
	$(VENV)/bin/ruff check --no-cache Tests docs/shop.py
	$(VENV)/bin/ruff format --no-cache --check Tests docs/shop.py
	.build/conda/shellcheck/bin/shellcheck $(SCRIPTS)
	clang -fsyntax-only -Wall -Wextra -Werror -ICWipe/include -ISources/CScrubJayShim/include \
		CWipe/*.c Sources/*/*.c $(wildcard Tests/*/*.c)
	clang -fsyntax-only -Wall -Wextra -Werror -Wno-unused-function Sources/CScrubJayLanes/shim.h
	clang++ -std=c++17 -fsyntax-only -Wall -Wextra -Werror -ISources/CScrubJayTOML/include Sources/*/*.cpp

$(VENV)/%: Tests/versions.txt
	@echo "Installing with pip, into .build/venv: $*"
	@test -x $(VENV)/bin/pip || python3 -m venv $(VENV)
	@$(VENV)/bin/pip install -q --constraint $< $*
	@touch $@

.build/conda/%: Tests/versions.txt
	@echo "Installing with micromamba, into .build/conda: $*"
	@micromamba create --quiet --yes --override-channels --channel conda-forge --prefix $(CURDIR)/$@ "$$(grep '^$*==' $<)"
	@touch $@

# Under sudo there may be no Swift, so it installs what `make` built.
install: $(if $(shell command -v swift),build,$(RELEASE))
	install -D -s $(RELEASE) "$(DESTDIR)$(PREFIX)/bin/scrubjay"
	$(call generate,man,share/man/man1/scrubjay.1)
	$(call generate,bash,share/bash-completion/completions/scrubjay)
	$(call generate,zsh,share/zsh/$(if $(filter /usr,$(PREFIX)),vendor-completions,site-functions)/_scrubjay)
	$(call generate,fish,share/fish/vendor_completions.d/scrubjay.fish)
	install -D -m 644 README.md CHANGELOG.md -t "$(DESTDIR)$(PREFIX)/share/doc/scrubjay"
	for file in $(MANUAL); do install -D -m 644 $$file "$(DESTDIR)$(PREFIX)/share/doc/scrubjay/$$file" || exit; done

generate = $(RELEASE) generate $(1) > .build/generated && install -D -m 644 .build/generated "$(DESTDIR)$(PREFIX)/$(2)" && rm .build/generated

dist:
	@.ci/packages dpkg-dev
	rm -rf $(STAGE) && mkdir -p dist $(STAGE)/debian && install -d $(STAGE)/deb $(STAGE)/deb/DEBIAN
	$(MAKE) install DESTDIR=$(STAGE) PREFIX=/scrubjay-$(VERSION)
	tar -C $(STAGE) --owner=0 --group=0 -czf dist/scrubjay-$(VERSION)-linux-$$(uname -m).tar.gz scrubjay-$(VERSION)
	$(MAKE) install DESTDIR=$(STAGE)/deb PREFIX=/usr
	gzip -9n $(STAGE)/deb/usr/share/man/man1/scrubjay.1
	cd $(STAGE) && touch debian/control && needs=$$(dpkg-shlibdeps -O deb/usr/bin/scrubjay) && printf '%s\n' \
		'Package: scrubjay' 'Version: $(VERSION)' "Architecture: $$(dpkg --print-architecture)" 'Section: utils' \
		'Priority: optional' 'Maintainer: the scrubjay maintainers' "Depends: $${needs#*=}" 'Suggests: age' \
		'Description: find unprotected data, encrypt what must be kept, destroy the rest' > deb/DEBIAN/control
	dpkg-deb --root-owner-group --build $(STAGE)/deb dist

clean:
	rm -rf .build dist
