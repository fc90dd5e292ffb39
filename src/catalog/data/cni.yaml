# Network plugins that have no objects to delete.

network_images: [amazon-k8s-cni, "antrea-*", cilium, flannel]
