PYTHON ?= python3
# On Linux, https://download.pytorch.org/whl/cpu avoids the CUDA build's several gigabytes.
TORCH_INDEX ?=
BIN := .venv/bin
# Most of what is installed is never imported, and compiling it takes longer than the download.
# Python compiles and keeps the rest on first use.
PIP_OPTIONS := --quiet --no-compile
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test integration lint browser postgres

run: .venv/installed
	$(BIN)/ed-assist demo $(ARGS)

# Three workers fill two cores, since a browser test spends much of its time waiting.
test: .venv/installed-dev postgres
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --maxschedchunk 1 $(ARGS)

# Tests against other people's programs, which are too large for `make test` to install.
INTEGRATION_PACKAGES := firefox-esr libreoffice-calc-nogui nginx-light openssl poppler-utils \
	texlive-latex-base texlive-latex-recommended webkit2gtk-driver xvfb
INTEGRATION_PROGRAMS := firefox soffice nginx openssl pdftotext pdflatex WebKitWebDriver Xvfb

integration: .venv/installed-dev postgres
	@which $(INTEGRATION_PROGRAMS) || \
	if [ "$$(id -u)" = 0 ] && grep -qs '^ID=debian' /etc/os-release; then \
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

# The system's Chromium if there is one or Debian can supply it, else Playwright's own.
browser: .venv/installed-dev
	@command -v chromium || command -v chromium-browser || command -v google-chrome || \
	if [ "$$(id -u)" = 0 ] && grep -qs '^ID=debian' /etc/os-release; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y chromium; \
	else \
		$(BIN)/playwright install --with-deps chromium; \
	fi

# After the browser, since apt installs one thing at a time. The tests start a server of their own.
postgres: browser
	@ls /usr/lib/postgresql/*/bin/initdb 2>/dev/null || command -v initdb || \
	if [ "$$(id -u)" = 0 ] && command -v apt-get; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y postgresql; \
	else \
		echo "The tests need PostgreSQL's server. Install it, with initdb on the PATH." && false; \
	fi
