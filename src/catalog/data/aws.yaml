# What AWS installs, and how to ask it about a resource.

vendor_roles: ["eks:*"]
vendor_labels: ["app.kubernetes.io/managed-by in (eks, EKS)", eks.amazonaws.com/component]
driver_charts: [aws-ebs-csi-driver, aws-efs-csi-driver, aws-fsx-csi-driver, aws-fsx-openzfs-csi-driver]

cloud_settings:
  - { image: aws-load-balancer-controller, cluster_name: --cluster-name, network: --aws-vpc-id }
  - { image: amazon-k8s-cni, cluster_name: CLUSTER_NAME, network: VPC_ID, makes_interfaces: true }

cloud_commands:
  - type: volume_handle
    shapes: ["aws://{region:region}{zone:rest}/vol-{volume}"]
    commands: ["aws ec2 describe-volumes --region {region} --volume-ids vol-{volume}"]
    source: https://github.com/boto/botocore/tree/develop/botocore/data/ec2
  - type: volume_handle
    shapes: ["vol-{volume}", "aws:///vol-{volume}"]
    commands: ["aws ec2 describe-volumes --volume-ids vol-{volume}"]
    note: in the cluster's region
    source: https://github.com/boto/botocore/tree/develop/botocore/data/ec2
  - type: snapshot_handle
    shapes: ["snap-{snapshot:hex}"]
    commands: ["aws ec2 describe-snapshots --snapshot-ids {id}"]
    note: in the cluster's region
    source: https://github.com/boto/botocore/tree/develop/botocore/data/ec2
  - type: instance
    shapes: ["aws:///{region:region}{zone:rest}/i-{instance}"]
    commands:
      - aws ec2 describe-instances --region {region} --instance-ids i-{instance} --query Reservations[].Instances[].State.Name
    source: https://github.com/boto/botocore/tree/develop/botocore/data/ec2
  - type: volume_handle
    shapes: ["fs-{system:hex}::fsap-{point:hex}", "efs:fs-{system:hex}::fsap-{point:hex}"]
    commands: ["aws efs describe-access-points --access-point-id fsap-{point}"]
    note: in the cluster's region
    source: https://github.com/boto/botocore/tree/develop/botocore/data/efs
  - type: volume_handle
    shapes: ["efs:fs-{system:hex}"]
    commands: ["aws efs describe-file-systems --file-system-id fs-{system}"]
    note: in the cluster's region
    source: https://github.com/kubernetes-sigs/aws-efs-csi-driver/blob/master/pkg/driver/controller.go
  - type: volume_handle
    shapes: ["fs-{system:hex}"]
    commands:
      - aws efs describe-file-systems --file-system-id {id}
      - aws fsx describe-file-systems --file-system-ids {id}
    note: in the cluster's region. It is one or the other
    source: https://github.com/boto/botocore/tree/develop/botocore/data/fsx
  # The end of the host name is compared, since the name before it may differ in case.
  - type: load_balancer_hostname
    shapes:
      - "{name}-{serial:hex}.elb.{region:region}.amazonaws.com"
      - "{name}-{serial:hex}.elb.{region:region}.amazonaws.com.cn"
    commands:
      - aws elbv2 describe-load-balancers --region {region} --query LoadBalancers[?contains(DNSName,'-{serial}.')].LoadBalancerArn
    source: https://github.com/boto/botocore/tree/develop/botocore/data/elbv2
  - type: load_balancer_hostname
    shapes:
      - "{name}-{serial:hex}.{region:region}.elb.amazonaws.com"
      - "{name}-{serial:hex}.{region:region}.elb.amazonaws.com.cn"
    commands:
      - aws elbv2 describe-load-balancers --region {region} --query LoadBalancers[?contains(DNSName,'-{serial}.')].LoadBalancerArn
      - aws elb describe-load-balancers --region {region} --query LoadBalancerDescriptions[?contains(DNSName,'-{serial}.')].LoadBalancerName
    note: it is an Application or a Classic Load Balancer
    source: https://github.com/boto/botocore/tree/develop/botocore/data/elb
  - type: target_group_arn
    shapes: ["arn:{partition}:elasticloadbalancing:{region:region}:{account:number}:targetgroup/{name:path}"]
    commands: ["aws elbv2 describe-target-groups --region {region} --target-group-arns {id}"]
    source: https://github.com/boto/botocore/tree/develop/botocore/data/elbv2
  - type: arn
    shapes: ["arn:aws:globalaccelerator::{account:number}:accelerator/{name}"]
    commands: ["aws globalaccelerator describe-accelerator --region us-west-2 --accelerator-arn {id}"]
    source: https://github.com/boto/botocore/tree/develop/botocore/data/globalaccelerator
  - type: arn
    shapes: ["arn:{partition}:rds:{region:region}:{account:number}:db:{name}"]
    commands: ["aws rds describe-db-instances --region {region} --db-instance-identifier {id}"]
    source: https://github.com/boto/botocore/tree/develop/botocore/data/rds
  - type: arn
    shapes: ["arn:{partition}:rds:{region:region}:{account:number}:cluster:{name}"]
    commands: ["aws rds describe-db-clusters --region {region} --db-cluster-identifier {id}"]
    source: https://github.com/boto/botocore/tree/develop/botocore/data/rds
  - type: arn
    shapes: ["arn:{partition}:s3:::{bucket:path}"]
    commands: ["aws s3api head-bucket --bucket {bucket}"]
    source: https://github.com/boto/botocore/tree/develop/botocore/data/s3
