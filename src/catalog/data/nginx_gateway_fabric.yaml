controllers:
  - name: NGINX Gateway Fabric
    charts: [nginx-gateway-fabric]
    images: [nginx-gateway-fabric]
    finalizers: [gateway.nginx.org/*]
    source: https://github.com/nginx/nginx-gateway-fabric/tree/main/charts/nginx-gateway-fabric

finalizers:
  - name: gateway.nginx.org/ap-policy-protection
    class: harmless
    owner: NGINX Gateway Fabric
    source: https://github.com/nginx/nginx-gateway-fabric/blob/main/internal/controller/handler.go

# It marks the firewall settings that a WAFPolicy names.
in_use_finalizers: [gateway.nginx.org/ap-policy-protection]
