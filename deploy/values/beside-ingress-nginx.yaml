# First step of a migration: serve ingress-nginx's Ingresses, with its live settings, on a second
# address. Their status, and so DNS, stays with ingress-nginx.
nginx:
  enabled: true
existingConfigMap: ingress-nginx/ingress-nginx-controller
