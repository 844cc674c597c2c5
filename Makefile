# Servers and linters go into .tools, at the versions that the tests and figures are for.
TOOLS := $(CURDIR)/.tools
export HOUSTON_LSP_TEST_TOOLS := $(TOOLS)
export PATH := $(CURDIR)/bin:$(TOOLS)/bin:$(TOOLS)/npm/node_modules/.bin:$(TOOLS)/py/bin:$(PATH)

GOPLS := golang.org/x/tools/gopls@v0.23.0
LINTER := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.14.0
LICENCES := github.com/google/go-licenses/v2@v2.0.1
ACTIONLINT := github.com/rhysd/actionlint/cmd/actionlint@v1.7.7
NPM_SERVERS := typescript-language-server@5.3.0 typescript@5.9.3 @vtsls/language-server@0.3.0 pyright@1.1.414 \
	bash-language-server@5.8.1 yaml-language-server@1.25.0 eslint@9.39.5
NPM_VUE := vue@3.5.48 vue-tsc@3.4.4 typescript@5.9.3 @biomejs/biome@2.6.11 prettier@3.6.2
NPM_SVELTE := svelte@5.63.0 svelte-language-server@0.18.4 svelte-check@4.8.2 typescript@5.9.3 \
	@sveltejs/kit@2.70.4 @sveltejs/vite-plugin-svelte@5.1.1 vite@6.4.6 sv@0.6.27
PIP_CHECKERS := ruff==0.17.8 pyflakes==4.1.0 mypy==2.5.0 meson==1.13.1 black==26.12.0 isort==9.0.2
# These two have no package on npm or PyPI from their makers.
CONDA_SERVERS := jdtls=1.57.0 lua-language-server=3.17.1
# The agents need a newer Node.js than the servers do, so they get their own.
NPM_AGENTS := node@22.22.0 @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 opencode-ai@1.19.5 \
	@github/copilot@1.0.102
CLIENT := host/client/typescript
PLUGIN := host/internal/front/setup/opencode.ts
SCRIPTS := $(wildcard plugins/*/*.js plugins/*/*.cjs testdata/*/*.cjs)
NPM_INSTALL := npm install --silent --no-package-lock --no-audit --no-fund

VERSION ?= $(shell git describe --tags --always --dirty)
PLATFORMS ?= darwin/arm64 darwin/amd64 linux/arm64 linux/amd64 windows/arm64 windows/amd64
DRIVERS ?= $(filter-out generic,$(patsubst plugins/%/cmd,%,$(wildcard plugins/*/cmd)))
CORPUS ?=
SEED ?= 1
EDITS ?= 4
RENAMES ?= 2
ROUNDS ?= 3

.PHONY: build demo test test-unwatched lint servers agents accuracy bench soak fuzz dist

build:
	go build -o bin/ ./...

demo: build
	@command -v gopls >/dev/null || $(MAKE) --no-print-directory .tools/bin/gopls
	@testdata/demo/run

# The race detector needs a C compiler.
test: servers
	go test $(if $(filter 1,$(shell go env CGO_ENABLED)),-race) -count=1 -p=1 -timeout=60m ./...

# As on a system that does not report changes to files.
test-unwatched: servers
	HOUSTON_LSP_WATCH=off go test -count=1 -run '^Test(Conformance|Hooks)$$' ./host/e2e ./plugins/go ./plugins/python ./plugins/clangd

lint: .tools/bin/golangci-lint .tools/bin/actionlint $(CLIENT)/node_modules
	golangci-lint run ./... ./testdata/example-* ./plugins/go/testdata/*
	GOOS=darwin go vet ./...
	GOOS=windows go build ./...
	GOOS=windows go vet ./...
	shellcheck .ci/run .ci/dist testdata/demo/run
	javac -Xlint:all,-path -Werror -d .tools/javac -cp "$$(mvn --batch-mode --version | sed -n 's/^Maven home: //p')/lib/*" plugins/java/*.java
	actionlint
	npm --prefix $(CLIENT) run --silent lint
	$(CLIENT)/node_modules/.bin/tsc --project $(CLIENT)/tsconfig.embedded.json
	cd $(CLIENT) && node_modules/.bin/eslint --stdin --stdin-filename src/opencode.ts <$(CURDIR)/$(PLUGIN)
	cd $(CLIENT) && for script in $(SCRIPTS); do node_modules/.bin/eslint --stdin --stdin-filename $$(basename $$script).cjs <$(CURDIR)/$$script || exit; done

agents: .tools/bin/gopls .tools/agents/done
	go test -count=1 -timeout=30m -v -exec 'unshare -rn sh -c "ip link set lo up && exec $$0 $$@"' ./host/e2e/realagents -agents=$(TOOLS)/agents

accuracy: servers
	go test -count=1 -p=1 -timeout=0 -v -run '^TestAccuracy$(CORPUS)' $(DRIVERS:%=./plugins/%) \
		-accuracy.edits=$(EDITS) -accuracy.renames=$(RENAMES) -accuracy.seed=$(SEED)

bench: servers
	go test -p=1 -timeout=0 -run '^$$' -bench . -benchtime=$(ROUNDS)x ./host/... ./plugins/...

soak: servers
	go test -race -count=1 -timeout=0 -v -run '^TestSoak(OfHooks)?$$' ./host/e2e -soak=2000

fuzz:
	for package in $$(go list ./...); do for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
		go test -run '^$$' -fuzz "^$$target$$" -fuzztime=$(or $(FUZZTIME),20s) $$package || exit; done; done

dist: $(TOOLS)/bin/go-licenses $(CLIENT)/node_modules
	.ci/dist $(VERSION) $(PLATFORMS)

# Without npm, Python or micromamba, the tests of those servers are skipped with a hint.
servers: .tools/bin/gopls $(TOOLS)/bin/go-licenses
servers: $(if $(shell command -v npm),.tools/npm/done .tools/vue/done .tools/svelte/done .tools/deno/done .tools/yarn/done .tools/sarif/done $(CLIENT)/node_modules)
servers: $(if $(shell python3 -c 'import ensurepip' 2>/dev/null && echo yes),.tools/py/done)
servers: $(if $(shell command -v micromamba),.tools/conda/done .tools/gradle/done)

.tools/bin/gopls:
	GOBIN=$(TOOLS)/bin go install $(GOPLS)

.tools/bin/golangci-lint:
	GOBIN=$(TOOLS)/bin go install $(LINTER)

.tools/bin/actionlint:
	GOBIN=$(TOOLS)/bin go install $(ACTIONLINT)

$(TOOLS)/bin/go-licenses:
	GOBIN=$(TOOLS)/bin go install $(LICENCES)

# Apart, because both pyrights install a pyright-langserver, and both TypeScripts a tsc.
.tools/npm/done:
	$(NPM_INSTALL) --prefix .tools/npm $(NPM_SERVERS)
	$(NPM_INSTALL) --prefix .tools/basedpyright basedpyright@1.40.1
	$(NPM_INSTALL) --prefix .tools/ts7 typescript@7.1.2
	touch $@

.tools/vue/done:
	$(NPM_INSTALL) --prefix .tools/vue $(NPM_VUE)
	touch $@

.tools/svelte/done:
	$(NPM_INSTALL) --prefix .tools/svelte $(NPM_SVELTE)
	touch $@

.tools/deno/done:
	$(NPM_INSTALL) --prefix .tools/deno deno@2.9.6
	touch $@

.tools/yarn/done:
	$(NPM_INSTALL) --prefix .tools/yarn @yarnpkg/cli-dist@4.19.0
	mkdir -p .tools/yarn/project && cd .tools/yarn/project && echo '{}' >package.json && touch yarn.lock && \
		YARN_NPM_REGISTRY_SERVER=$$(npm config get registry) YARN_GLOBAL_FOLDER=../global YARN_ENABLE_TELEMETRY=0 \
		../node_modules/.bin/yarn add ms@2.1.3 @types/ms@2.1.0 typescript@5.9.3 >/dev/null
	touch $@

.tools/sarif/done:
	$(NPM_INSTALL) --prefix .tools/sarif --legacy-peer-deps @microsoft/jest-sarif@1.0.0-beta.0 ajv-cli@3.3.0
	touch $@

.tools/agents/done:
	$(NPM_INSTALL) --prefix .tools/agents $(NPM_AGENTS)
	touch $@

.tools/conda/done:
	micromamba create --yes --quiet --prefix $(TOOLS)/conda --channel conda-forge $(CONDA_SERVERS)
	mkdir -p .tools/bin && ln -sf ../conda/bin/jdtls ../conda/bin/lua-language-server .tools/bin/
	touch $@

.tools/gradle/done:
	micromamba create --yes --quiet --prefix $(TOOLS)/gradle --channel conda-forge gradle=9.3.1
	mkdir -p .tools/bin && ln -sf ../gradle/bin/gradle .tools/bin/
	touch $@

.tools/py/done:
	python3 -m venv .tools/py
	.tools/py/bin/pip install --quiet $(PIP_CHECKERS)
	touch $@

$(CLIENT)/node_modules: $(CLIENT)/package.json
	cd $(CLIENT) && $(NPM_INSTALL)
	touch $@
