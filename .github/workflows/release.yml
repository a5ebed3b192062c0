# Releases the version in agentdiff_action/__init__.py. The release's commit lies beside main and
# differs from it in one line: action.yml names the published image, so users pull and do not build.
name: Release
on: workflow_dispatch
permissions: {}
concurrency: release

jobs:
  release:
    if: github.ref == 'refs/heads/main'
    runs-on: ubuntu-latest
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v7
        with: { persist-credentials: false }
      - run: make test test-slow test-container

      - name: Name the release
        id: names
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          tag=v$(sed -n 's/^__version__ = "\(.*\)"$/\1/p' agentdiff_action/__init__.py)
          if gh release view "$tag" >/dev/null 2>&1; then
            echo "::error::$tag is already released; raise __version__ first."
            exit 1
          fi
          echo "tag=$tag" >>"$GITHUB_OUTPUT"
          echo "image=ghcr.io/${GITHUB_REPOSITORY,,}" >>"$GITHUB_OUTPUT"

      - uses: docker/setup-qemu-action@v4
        with: { cache-image: false }
      - uses: docker/setup-buildx-action@v4
        with: { cache-binary: false }
      - uses: docker/login-action@v4
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - uses: docker/build-push-action@v7
        id: image
        with:
          context: .
          platforms: linux/amd64,linux/arm64
          push: true
          tags: ${{ steps.names.outputs.image }}:${{ steps.names.outputs.tag }}
          labels: org.opencontainers.image.source=${{ github.server_url }}/${{ github.repository }}

      - name: Point action.yml at the image, tag, and move the major tag
        env:
          GH_TOKEN: ${{ github.token }}
          TAG: ${{ steps.names.outputs.tag }}
          IMAGE: ${{ steps.names.outputs.image }}@${{ steps.image.outputs.digest }}
        run: |
          docker logout ghcr.io
          if ! docker pull "$IMAGE"; then
            echo "::error::Users could not pull the image. A new package is private: make it public, and run this again."
            exit 1
          fi
          sed -i "s|^  image: Dockerfile$|  image: docker://$IMAGE|" action.yml
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git switch --detach
          git commit --message "Release $TAG" action.yml
          gh auth setup-git
          git push --atomic origin "HEAD:refs/tags/$TAG" "+HEAD:refs/tags/${TAG%%.*}"
          gh release create "$TAG" --verify-tag --generate-notes
