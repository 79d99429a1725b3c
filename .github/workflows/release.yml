name: Release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  site:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with: {node-version: 22}
      - run: rustup update stable
      - run: scripts/web build
      - uses: actions/upload-artifact@v7
        with: {name: site, path: dist}

  packages:
    needs: site
    strategy:
      fail-fast: false
      matrix:
        include:
          # These two are linked statically, so one wheel serves glibc and musl.
          - {runner: ubuntu-24.04, target: x86_64-unknown-linux-musl, options: --compatibility manylinux2014 musllinux_1_2}
          - {runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl, options: --compatibility manylinux2014 musllinux_1_2}
          - {runner: macos-15, target: aarch64-apple-darwin}
          - {runner: macos-15-intel, target: x86_64-apple-darwin}
          - {runner: windows-2025, target: x86_64-pc-windows-msvc}
    runs-on: ${{ matrix.runner }}
    defaults:
      run: {shell: bash}
    env:
      TARGET: ${{ matrix.target }}
      SITE_IS_BUILT: "1"
      CC_aarch64_unknown_linux_musl: musl-gcc
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with: {node-version: 22}
      - uses: actions/download-artifact@v8
        with: {name: site, path: dist}
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y musl-tools
      - run: rustup update stable && rustup target add "$TARGET" && pipx install 'maturin>=1.9,<2'
      - run: scripts/package ${{ matrix.options }}
      - uses: actions/setup-python@v6
        with: {python-version: "3.12"}
      - run: scripts/try-packages
      - uses: actions/upload-artifact@v7
        with:
          name: packages-${{ matrix.target }}
          path: target/packages

  release:
    needs: packages
    if: github.ref_type == 'tag'
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with: {pattern: packages-*, path: built}
      # Each platform has built the same launcher and wasm packages, so one copy of those is kept.
      - run: mkdir packages && for folder in built/*; do cp "$folder"/* packages; done
      - name: See that the tag names the version
        run: test -f "packages/runthrough-${GITHUB_REF_NAME#v}.tgz"
      - run: gh release create "$GITHUB_REF_NAME" packages/* --repo "$GITHUB_REPOSITORY" --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
