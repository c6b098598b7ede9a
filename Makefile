PYTHON ?= python3
# On Linux, https://download.pytorch.org/whl/cpu avoids the CUDA build's several gigabytes.
TORCH_INDEX ?=
BIN := .venv/bin
# Most of what is installed is never imported, and compiling it takes longer than the download.
# Python compiles and keeps the rest on first use.
PIP_OPTIONS := --quiet --no-compile
unexport PYTHONDONTWRITEBYTECODE
IS_DEBIAN := grep -qs '^ID=debian' /etc/os-release
HAS_CHROMIUM := { command -v chromium-headless-shell || command -v chromium || \
	command -v chromium-browser || command -v google-chrome; } >/dev/null
HAS_POSTGRES := { ls /usr/lib/postgresql/*/bin/initdb || command -v initdb; } >/dev/null 2>&1

.PHONY: run test integration lint debian-packages browser postgres

run: .venv/installed
	$(BIN)/ed-assist demo $(ARGS)

# Three workers fill two cores, since a browser test spends much of its time waiting.
test: browser postgres
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --maxschedchunk 1 $(ARGS)

# Tests against other people's programs, which are too large for `make test` to install.
INTEGRATION_PACKAGES := firefox-esr libreoffice-calc-nogui nginx-light openssl poppler-utils \
	texlive-latex-base texlive-latex-recommended webkit2gtk-driver xvfb
INTEGRATION_PROGRAMS := firefox soffice nginx openssl pdftotext pdflatex WebKitWebDriver Xvfb

integration: browser postgres
	@which $(INTEGRATION_PROGRAMS) || \
	if [ "$$(id -u)" = 0 ] && $(IS_DEBIAN); then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive \
		apt-get install -qq -y --no-install-recommends $(INTEGRATION_PACKAGES); \
	else \
		echo "These tests need on the PATH: $(INTEGRATION_PROGRAMS). Install them." && false; \
	fi
	@command -v geckodriver || ls .venv/gecko/bin/geckodriver 2>/dev/null || \
	micromamba create -qy -p $(CURDIR)/.venv/gecko -c conda-forge geckodriver || \
	(echo "Debian has no geckodriver. Put Mozilla's on the PATH, or install micromamba." && false)
	$(BIN)/pip install $(PIP_OPTIONS) -e '.[integration]'
	PATH="$$PATH:$(CURDIR)/.venv/gecko/bin" OMP_NUM_THREADS=1 $(BIN)/pytest tests/integration $(ARGS)

lint: .venv/installed-dev node_modules/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

# Biome and TypeScript check the review card's scripts. Nothing but `make lint` needs Node.
node_modules/installed: package.json package-lock.json
	@command -v npm >/dev/null || (echo "make lint needs Node 20 or newer, with npm." && false)
	npm ci --ignore-scripts --no-audit --no-fund
	touch $@

.venv/installed: pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("ed-assist needs Python 3.11 or newer. Name one, as in: make run PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install $(PIP_OPTIONS) torch==2.13.0 $(if $(TORCH_INDEX),--index-url $(TORCH_INDEX))
	$(BIN)/pip install $(PIP_OPTIONS) -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install $(PIP_OPTIONS) -e '.[dev]'
	touch $@

# Where apt can supply them, Chromium and PostgreSQL are installed while pip is at work.
debian-packages:
	@if [ "$$(id -u)" = 0 ] && command -v apt-get; then \
		missing="$$($(HAS_POSTGRES) || echo postgresql) $$($(HAS_CHROMIUM) || ! $(IS_DEBIAN) || echo chromium-headless-shell fonts-liberation)"; \
		[ "$$missing" = " " ] || \
		(apt-get update -qq && DEBIAN_FRONTEND=noninteractive \
		apt-get install -qq -y --no-install-recommends $$missing); \
	fi

# The system's Chromium if there is one, else Playwright's own.
browser: debian-packages .venv/installed-dev
	@$(HAS_CHROMIUM) || $(BIN)/playwright install --with-deps chromium

# The tests start a server of their own.
postgres: debian-packages
	@$(HAS_POSTGRES) || \
	(echo "The tests need PostgreSQL's server. Install it, with initdb on the PATH." && false)
