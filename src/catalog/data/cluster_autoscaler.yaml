# https://github.com/kubernetes/autoscaler/tree/master/cluster-autoscaler/cloudprovider/hetzner
groupless_autoscalers:
  - { image: "cluster-autoscaler*", with_flag: --cloud-provider=hetzner, pool_flag: --nodes }
