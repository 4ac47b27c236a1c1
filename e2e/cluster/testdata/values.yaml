# Both releases: the test's images, and requests that fit a small node.
image: {repository: localhost/lintel, tag: test}
controlplane:
  resources:
    requests: {cpu: 10m}
envoy:
  image: {repository: localhost/envoy, tag: test}
  concurrency: 1
  shutdownDelaySeconds: 8
  drainTimeoutSeconds: 10
  resources:
    requests: {cpu: 10m}
  agentResources:
    requests: {cpu: 10m}
