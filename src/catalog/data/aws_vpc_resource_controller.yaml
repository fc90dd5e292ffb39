finalizers:
  - name: networking.k8s.aws/resource-cleanup
    class: guarding
    owner: the VPC resource controller
    leaks: the instance's detached network interfaces
    cloud_id: ['spec.tags.node\.k8s\.amazonaws\.com/instance_id']
    source: https://github.com/aws/amazon-vpc-resource-controller-k8s/blob/master/pkg/config/type.go
