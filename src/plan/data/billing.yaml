# What `report` knows about things that may bill.

# Kinds that cost nothing by themselves, as `Kind.group`. They are listed only if they were stuck,
# forced or left to a controller that is gone.
free_kinds:
  - ConfigMap
  - Endpoints
  - Namespace
  - Pod
  - Secret
  - ServiceAccount
  - "*.admissionregistration.k8s.io"
  - "*.apiextensions.k8s.io"
  - "*.apiregistration.k8s.io"
  - "*.apps"
  - "*.batch"
  - "*.rbac.authorization.k8s.io"

# The commands that show whether a thing still exists. The first entry that fits its identifier is used.
#
#   type      what the identifier stands for, where the report does not say
#   shapes    the whole identifier. `{name}` is a word, and `{name:class}` is one of these:
#               hex, number, region (of AWS), rest (of a word), path
#   commands  words with single spaces between them, which are quoted for a shell once the parts
#             are in. `{id}` is the whole identifier. They only read
#   note      what the identifier does not say. Asked in the wrong place, a cloud finds nothing
checks:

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
  shapes: ["fs-{system:hex}::fsap-{point:hex}"]
  commands: ["aws efs describe-access-points --access-point-id fsap-{point}"]
  note: in the cluster's region
  source: https://github.com/boto/botocore/tree/develop/botocore/data/efs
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

- type: volume_handle
  shapes:
    - "projects/{project}/zones/{zone}/disks/{name}"
    - "https://www.googleapis.com/compute/{version}/projects/{project}/zones/{zone}/disks/{name}"
  commands: ["gcloud compute disks describe {name} --project={project} --zone={zone}"]
  source: gcloud compute disks describe --help
- type: volume_handle
  shapes:
    - "projects/{project}/regions/{region}/disks/{name}"
    - "https://www.googleapis.com/compute/{version}/projects/{project}/regions/{region}/disks/{name}"
  commands: ["gcloud compute disks describe {name} --project={project} --region={region}"]
  source: gcloud compute disks describe --help
- type: snapshot_handle
  shapes: ["projects/{project}/global/snapshots/{name}"]
  commands: ["gcloud compute snapshots describe {name} --project={project}"]
  source: gcloud compute snapshots describe --help
- type: instance
  shapes: ["gce://{project}/{zone}/{name}"]
  commands: ["gcloud compute instances describe {name} --project={project} --zone={zone}"]
  source: gcloud compute instances describe --help
- type: network_endpoint_group
  shapes: ["https://www.googleapis.com/compute/{version}/projects/{project}/zones/{zone}/networkEndpointGroups/{name}"]
  commands: ["gcloud compute network-endpoint-groups describe {name} --project={project} --zone={zone}"]
  source: gcloud compute network-endpoint-groups describe --help
- type: self_link
  shapes: ["https://www.googleapis.com/compute/{version}/projects/{project}/regions/{region}/serviceAttachments/{name}"]
  commands: ["gcloud compute service-attachments describe {name} --project={project} --region={region}"]
  source: gcloud compute service-attachments describe --help

- type: resource_id
  shapes: ["/subscriptions/{resource:path}", "azure:///subscriptions/{resource:path}"]
  commands: ["az resource show --ids /subscriptions/{resource}"]
  source: https://github.com/Azure/azure-cli/blob/dev/src/azure-cli/azure/cli/command_modules/resource/_help.py

# An address does not say whose it is.
- type: load_balancer_address
  shapes: ["{a:number}.{b:number}.{c:number}.{d:number}"]
  commands:
    - gcloud compute forwarding-rules list --filter=IPAddress={id}
    - az network public-ip list --query [?ipAddress=='{id}'].id
  note: use the one for the cluster's cloud, in its project or subscription. `az` finds only a public address
  source: https://github.com/Azure/azure-cli/blob/dev/src/azure-cli/azure/cli/command_modules/network/aaz/latest/network/public_ip/_list.py
