# A short suite against real servers, on the systems that .ci/run does not cover.
name: systems
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  conformance:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: go install golang.org/x/tools/gopls@v0.23.0
      - run: npm install --global typescript-language-server@5.3.0 typescript@5.9.3
      - run: go test -count=1 -run '^TestConformance$' ./plugins/go
      - run: go test -count=1 -run '^TestConformance$/^typescript-language-server$' ./plugins/typescript
