name: Release
on:
  push: {tags: ["v[0-9]+.[0-9]+.[0-9]+*"]}
permissions: {contents: read}
jobs:
  publish:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    permissions: {contents: write, packages: write}
    defaults: {run: {shell: bash}}
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
    - uses: actions/checkout@v4
      with: {persist-credentials: false}
    - uses: actions/setup-go@v5
      with: {go-version-file: go.mod, cache: false}
    - uses: azure/setup-helm@v4
    - name: Name the release
      run: |
        {
          echo "VERSION=${GITHUB_REF_NAME#v}"
          echo "REGISTRY=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}"
        } >> "$GITHUB_ENV"
    - name: Build the archives, with a chart that names the published image
      run: |
        sed -i "s|^  repository: role-scheduler$|  repository: $REGISTRY/role-scheduler|" manifests/chart/values.yaml
        sed -i -E "s|image: \"?role-scheduler:[^\" ]+\"?|image: $REGISTRY/role-scheduler:$VERSION|" manifests/install*.yaml
        make dist VERSION="$VERSION"
    - name: Publish the image and the chart
      run: |
        docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
        helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
        make push VERSION="$VERSION" IMAGE="$REGISTRY/role-scheduler:$VERSION"
        helm push "dist/role-scheduler-$VERSION.tgz" "oci://$REGISTRY/charts"
    - name: Publish the archives
      run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --notes-file CHANGELOG.md
