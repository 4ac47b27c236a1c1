# GKE Standard: an external passthrough load balancer on a reserved regional address.
#   gcloud compute addresses create lintel --region REGION
service:
  loadBalancerIP: 203.0.113.10
  annotations:
    # GKE reads this only when it creates the load balancer.
    cloud.google.com/l4-rbs: enabled
envoy:
  shutdownDelaySeconds: 30
