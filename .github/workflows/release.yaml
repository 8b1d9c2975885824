name: release
on:
  push:
    tags: ['v*']
permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    # .ci/run installs from Debian, and the test of a release is skipped where it may not make namespaces.
    container: { image: 'node:20-bookworm', options: --init --privileged }
    steps:
      - uses: actions/checkout@v5
        # The upgrades from earlier releases build those from Git.
        with: { fetch-depth: 0, persist-credentials: false }
      - uses: mamba-org/setup-micromamba@v2
        with: { init-shell: none }
      - run: git config --system safe.directory '*'
      - run: .ci/run

  executable:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, platform: linux-amd64 }
          - { runner: ubuntu-24.04-arm, platform: linux-arm64 }
          - { runner: macos-15, platform: darwin-arm64 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 24 }
      - run: npm ci && npm run build:executable
      - name: See that it runs, and is the version that was tagged
        run: test "v$(PATH='' release/apiaudit --version)" = "$GITHUB_REF_NAME"
      - run: tar -czf apiaudit-${{ matrix.platform }}.tar.gz -C release apiaudit LICENSE THIRD-PARTY.txt
      - uses: actions/upload-artifact@v4
        with: { name: '${{ matrix.platform }}', path: 'apiaudit-*.tar.gz' }

  publish:
    needs: [ci, executable]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
      # These two sign and store the provenance and the bill of materials.
      id-token: write
      attestations: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 24 }
      - uses: actions/download-artifact@v5
        with: { path: release, merge-multiple: true }
      - run: npm ci && node scripts/sbom.js > release/sbom.cdx.json
      - name: Push the image and the chart
        id: pushed
        run: |
          # The attestations are pushed with what is in this file.
          export REGISTRY_AUTH_FILE=~/.docker/config.json
          buildah login --username "$GITHUB_ACTOR" --password-stdin ghcr.io <<< "$TOKEN"
          helm registry login --username "$GITHUB_ACTOR" --password-stdin ghcr.io <<< "$TOKEN"
          scripts/publish.sh "ghcr.io/$GITHUB_REPOSITORY" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" >> "$GITHUB_OUTPUT"
        env:
          TOKEN: ${{ github.token }}
      - uses: actions/attest-build-provenance@v3
        with:
          subject-name: ${{ steps.pushed.outputs.image }}
          subject-digest: ${{ steps.pushed.outputs.image-digest }}
          push-to-registry: true
      - uses: actions/attest-sbom@v3
        with:
          subject-name: ${{ steps.pushed.outputs.image }}
          subject-digest: ${{ steps.pushed.outputs.image-digest }}
          sbom-path: release/sbom.cdx.json
          push-to-registry: true
      - uses: actions/attest-build-provenance@v3
        with:
          subject-name: ${{ steps.pushed.outputs.chart }}
          subject-digest: ${{ steps.pushed.outputs.chart-digest }}
          push-to-registry: true
      - name: Create the release
        run: |
          node scripts/krew-manifest.js "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" release/*.tar.gz > release/krew.yaml
          npm pack --pack-destination "$RUNNER_TEMP"
          mv "$RUNNER_TEMP"/apiaudit-*.tgz release/apiaudit-npm.tgz
          (cd release && sha256sum -- * > ../SHA256SUMS)
          install="helm install apiaudit oci://$CHART --version ${GITHUB_REF_NAME#v} -n apiaudit --create-namespace"
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes "    $install" --generate-notes release/* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          CHART: ${{ steps.pushed.outputs.chart }}
