cloud: aws
client: aws
options: [--region, "{region}", --output, json]
environment: {AWS_PAGER: "", AWS_CLI_AUTO_PROMPT: "off"}
account: [sts, get-caller-identity, --query, Account]
searched_kinds: [Service, Ingress.networking.k8s.io, Gateway.gateway.networking.k8s.io, "*.elbv2.k8s.aws", Node, "*.karpenter.sh", "*.karpenter.k8s.aws", VolumeAttachment.storage.k8s.io]
never:
  - {"kubernetes.io/cluster/{name}": shared}
  - {"eks:nodegroup-name": "*"}
  - {"aws:autoscaling:groupName": "*"}

references:
  - {kind: targetgroupbindings.elbv2.k8s.aws, labelled: "*/stack*", at: &bound [spec.targetGroupARN, "spec.networking.ingress.*.from.*.securityGroup.groupID"]}
  - {kind: targetgroupbindings.eks.amazonaws.com, labelled: "*/stack*", at: *bound}

live:
  - type: EKS cluster
    list: [eks, list-clusters]
    items: [clusters]
    id: ""
    marks: [{by: EKS, has: {"": "{name}"}}]
  # A cluster that is not EKS shows only by its machines.
  - type: node
    list: &instances [ec2, describe-instances, --include-managed-resources]
    items: [Reservations, Instances]
    id: /InstanceId
    gone: &terminated {/State/Name: terminated}
    unless: [{karpenter.sh/nodepool: "*"}, {"eks:kubernetes-node-pool-name": "*"}]
    marks:
      - {by: its installer, has: {"kubernetes.io/cluster/{name}": "*"}}
      - {by: its installer, has: {/InstanceId: "{instance}"}}

# In the order of deletion.
resources:
  - type: instance
    list: *instances
    items: [Reservations, Instances]
    id: /InstanceId
    network: /VpcId
    created: /LaunchTime
    gone: *terminated
    answers_for: ["i-*", "aws:///{region}*/i-*"]
    marks:
      - &karpenter {by: Karpenter, has: {"kubernetes.io/cluster/{name}": owned, karpenter.k8s.aws/ec2nodeclass: "*"}}
      - {by: Karpenter, has: {karpenter.k8s.aws/ec2nodeclass: "*"}}
      - {by: EKS Auto Mode, has: {"eks:eks-cluster-name": "{name}", "eks:kubernetes-node-pool-name": "*"}}
    delete:
      - [ec2, terminate-instances, --instance-ids, "{id}"]
      - [ec2, wait, instance-terminated, --instance-ids, "{id}"]

  - type: load balancer
    list: [elbv2, describe-load-balancers]
    items: [LoadBalancers]
    id: /LoadBalancerArn
    names: [/DNSName]
    network: /VpcId
    created: /CreatedTime
    ask_tags: {call: [elbv2, describe-tags, --resource-arns], batch: 20, items: TagDescriptions, id: /ResourceArn}
    gives: &stacks [/SecurityGroups, ingress.k8s.aws/stack, service.k8s.aws/stack, gateway.k8s.aws.alb/stack, gateway.k8s.aws.nlb/stack, ingress.eks.amazonaws.com/stack, service.eks.amazonaws.com/stack]
    answers_for: ["*.{region}.elb.amazonaws.com*", "*.elb.{region}.amazonaws.com*", "arn:*:{region}:{account}:loadbalancer/*"]
    marks:
      - &ingress {by: the Load Balancer Controller, has: {elbv2.k8s.aws/cluster: "{name}", ingress.k8s.aws/stack: "*"}}
      - &service {by: the Load Balancer Controller, has: {elbv2.k8s.aws/cluster: "{name}", service.k8s.aws/stack: "*"}}
      - &alb {by: the Load Balancer Controller, has: {elbv2.k8s.aws/cluster: "{name}", gateway.k8s.aws.alb/stack: "*"}}
      - &nlb {by: the Load Balancer Controller, has: {elbv2.k8s.aws/cluster: "{name}", gateway.k8s.aws.nlb/stack: "*"}}
      - &auto_ingress {by: EKS Auto Mode, has: {"eks:eks-cluster-name": "{name}", ingress.eks.amazonaws.com/stack: "*"}}
      - &auto_service {by: EKS Auto Mode, has: {"eks:eks-cluster-name": "{name}", service.eks.amazonaws.com/stack: "*"}}
      - &owned {by: the cloud controller manager, has: {"kubernetes.io/cluster/{name}": owned, kubernetes.io/service-name: "*"}}
      - &named {by: the cloud controller manager, has: {/LoadBalancerName: "{service}"}}
    delete:
      - [elbv2, delete-load-balancer, --load-balancer-arn, "{id}"]

  - type: classic load balancer
    list: [elb, describe-load-balancers]
    items: [LoadBalancerDescriptions]
    id: /LoadBalancerName
    names: [/DNSName]
    network: /VPCId
    created: /CreatedTime
    ask_tags: {call: [elb, describe-tags, --load-balancer-names], batch: 20, items: TagDescriptions, id: /LoadBalancerName}
    answers_for: ["*.{region}.elb.amazonaws.com*"]
    gives: [/SecurityGroups]
    marks: [*owned, *named]
    delete:
      - [elb, delete-load-balancer, --load-balancer-name, "{id}"]

  - type: target group
    list: [elbv2, describe-target-groups]
    items: [TargetGroups]
    id: /TargetGroupArn
    network: /VpcId
    ask_tags: {call: [elbv2, describe-tags, --resource-arns], batch: 20, items: TagDescriptions, id: /ResourceArn}
    answers_for: ["arn:*:{region}:{account}:targetgroup/*"]
    gives: *stacks
    # The controller finds a stack's parts by their tags, so it takes over an earlier cluster's.
    tied_by:
      - {/LoadBalancerArns/0: "{proven load balancer}"}
      - &ingress_stack {ingress.k8s.aws/stack: "{proven ingress.k8s.aws/stack}"}
      - &service_stack {service.k8s.aws/stack: "{proven service.k8s.aws/stack}"}
      - &alb_stack {gateway.k8s.aws.alb/stack: "{proven gateway.k8s.aws.alb/stack}"}
      - &nlb_stack {gateway.k8s.aws.nlb/stack: "{proven gateway.k8s.aws.nlb/stack}"}
      - &auto_ingress_stack {ingress.eks.amazonaws.com/stack: "{proven ingress.eks.amazonaws.com/stack}"}
      - &auto_service_stack {service.eks.amazonaws.com/stack: "{proven service.eks.amazonaws.com/stack}"}
    marks: [*ingress, *service, *alb, *nlb, *auto_ingress, *auto_service, *owned]
    is_retried: true
    delete:
      - [elbv2, delete-target-group, --target-group-arn, "{id}"]

  - type: network interface
    list: [ec2, describe-network-interfaces, --include-managed-resources]
    items: [NetworkInterfaces]
    id: /NetworkInterfaceId
    network: /VpcId
    tags: /TagSet
    created: node.k8s.amazonaws.com/createdAt
    tied_by: [{/Attachment/InstanceId: "{proven instance}"}]
    in_use: {/Status: in-use}
    marks:
      - {by: the VPC CNI, has: {node.k8s.amazonaws.com/instance_id: "{instance}"}}
      - {by: the VPC CNI, has: {cluster.k8s.amazonaws.com/name: "{name}", /Description: "aws-K8S-*"}}
      - {by: the VPC resource controller, has: {"kubernetes.io/cluster/{name}": owned, "eks:eni:owner": eks-vpc-resource-controller}}
      - *karpenter
    delete:
      - [ec2, delete-network-interface, --network-interface-id, "{id}"]

  - type: security group rule
    list: [ec2, describe-security-group-rules]
    items: [SecurityGroupRules]
    id: /SecurityGroupRuleId
    unless: [{/IsEgress: "true"}]
    marks:
      - {by: the Load Balancer Controller, has: {/ReferencedGroupInfo/GroupId: "{proven security group}", /Description: "*elbv2.k8s.aws/targetGroupBinding=shared*"}}
      - {by: the cloud controller manager, has: {/ReferencedGroupInfo/GroupId: "{proven security group of a classic load balancer}"}}
      - {by: whoever refers to a leaked group, has: {/ReferencedGroupInfo/GroupId: "{proven security group}"}, is_doubtful: true}
    delete:
      - [ec2, revoke-security-group-ingress, --group-id, "{/GroupId}", --security-group-rule-ids, "{id}"]

  - type: security group
    list: &groups [ec2, describe-security-groups]
    items: [SecurityGroups]
    id: /GroupId
    network: /VpcId
    unless: [{"aws:eks:cluster-name": "*"}]
    tied_by: [&is_used {/GroupId: "{proven /SecurityGroups}"}, *ingress_stack, *service_stack, *alb_stack, *nlb_stack, *auto_ingress_stack, *auto_service_stack]
    marks:
      - *ingress
      - *service
      - *alb
      - *nlb
      - *auto_ingress
      - *auto_service
      - {by: the Load Balancer Controller, has: {elbv2.k8s.aws/cluster: "{name}", elbv2.k8s.aws/resource: backend-sg}}
    is_retried: true
    delete: &delete_group
      - [ec2, delete-security-group, --group-id, "{id}"]

  - type: security group of a classic load balancer
    list: *groups
    items: [SecurityGroups]
    id: /GroupId
    network: /VpcId
    tied_by: [*is_used, {/GroupName: "k8s-elb-{proven classic load balancer}"}]
    marks:
      - {by: the cloud controller manager, has: {/GroupName: "k8s-elb-{service}"}}
      - {by: the cloud controller manager, has: {"kubernetes.io/cluster/{name}": owned, /GroupName: "k8s-elb-*"}}
    is_retried: true
    delete: *delete_group

  - type: volume
    list: [ec2, describe-volumes, --include-managed-resources]
    items: [Volumes]
    id: /VolumeId
    created: /CreateTime
    gone: {/State: deleted}
    in_use: {/State: in-use}
    holds_data: true
    answers_for: ["vol-*", "aws://{region}*/vol-*", "aws:///vol-*"]
    marks:
      - {by: the EBS CSI driver, has: {CSIVolumeName: "{volume}"}}
      - {by: the EBS CSI driver, has: {"kubernetes.io/cluster/{name}": owned, CSIVolumeName: "*"}}
      - {by: the EBS CSI driver, has: {ebs.csi.aws.com/cluster-name: "{name}"}}
      - {by: EKS Auto Mode, has: {"eks:eks-cluster-name": "{name}", CSIVolumeName: "*"}}
      - *karpenter
    delete:
      - [ec2, delete-volume, --volume-id, "{id}"]

  - type: launch template
    list: [ec2, describe-launch-templates]
    items: [LaunchTemplates]
    id: /LaunchTemplateId
    created: /CreateTime
    marks:
      - {by: Karpenter, has: {"kubernetes.io/cluster/{name}": owned, /LaunchTemplateName: "karpenter.k8s.aws/*"}}
    delete:
      - [ec2, delete-launch-template, --launch-template-id, "{id}"]

  - type: instance profile
    list: [iam, list-instance-profiles]
    items: [InstanceProfiles]
    only: {/InstanceProfileName: "{name}_*"}
    id: /InstanceProfileName
    created: /CreateDate
    ask_tags: {call: [iam, get-instance-profile, --instance-profile-name], batch: 1, items: InstanceProfile}
    # IAM is global.
    marks:
      - {by: Karpenter, has: {"kubernetes.io/cluster/{name}": owned, karpenter.k8s.aws/ec2nodeclass: "*", topology.kubernetes.io/region: "{region}"}}
    delete:
      - [iam, remove-role-from-instance-profile, --instance-profile-name, "{id}", --role-name, "{/Roles/0/RoleName}"]
      - [iam, delete-instance-profile, --instance-profile-name, "{id}"]
