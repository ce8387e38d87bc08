name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  MATURIN: maturin[zig]==1.17.0

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
          - { runner: windows-11-arm, target: aarch64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
      - uses: actions/setup-python@e797f83bcb11b83ae66e0230d6156d7c80228e7c # v6.0.0
        with:
          python-version: "3.13"
      - name: Build the wheel
        shell: bash
        env:
          # Zig links against an old glibc, so that the wheel runs on older systems.
          FLAGS: ${{ runner.os == 'Linux' && '--zig --compatibility manylinux2014' || '' }}
        run: |
          python -m pip install "$MATURIN"
          read -ra flags <<<"$FLAGS"
          maturin build --release --target ${{ matrix.target }} --compatibility pypi --out dist "${flags[@]}"
      - name: Run the demo and the tests on the wheel
        shell: bash
        env:
          OPENBLAS_NUM_THREADS: 1
        run: |
          python -m pip install "pip>=25.1" dist/*.whl
          python -m pairlearn demo
          python -m pip install --group test
          python -m pytest --numprocesses auto
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: wheel-${{ matrix.target }}
          path: dist

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
      - uses: actions/setup-python@e797f83bcb11b83ae66e0230d6156d7c80228e7c # v6.0.0
        with:
          python-version: "3.11"
      - run: python -m pip install "$MATURIN" && maturin sdist --out dist
      - run: .ci/check-install dist/*.tar.gz
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: test -f "dist/pairlearn-${GITHUB_REF_NAME#v}.tar.gz"
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: sdist
          path: dist

  publish:
    if: github.event_name == 'push'
    needs: [wheel, sdist]
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write # trusted publishing, so no token is stored
    steps:
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with:
          merge-multiple: true
          path: dist
      - uses: pypa/gh-action-pypi-publish@cef221092ed1bacb1cc03d23a2d87d1d172e277b # v1.14.0
