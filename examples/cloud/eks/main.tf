terraform {
  required_providers {
    aws      = { source = "hashicorp/aws", version = "~> 6.0" }
    helm     = { source = "hashicorp/helm", version = "~> 3.0" }
    teardown = { source = "terraform.local/local/teardown" }
  }
}

locals {
  host           = aws_eks_cluster.this.endpoint
  ca_certificate = base64decode(aws_eks_cluster.this.certificate_authority[0].data)

  # A plugin renews its token. One from aws_eks_cluster_auth lasts 15 minutes.
  exec = {
    api_version = "client.authentication.k8s.io/v1beta1"
    command     = "aws"
    args        = ["eks", "get-token", "--output", "json", "--region", var.region, "--cluster-name", aws_eks_cluster.this.name]
  }
}

provider "helm" {
  kubernetes = {
    host                   = local.host
    cluster_ca_certificate = local.ca_certificate
    exec                   = local.exec
  }
}

provider "teardown" {
  host                   = local.host
  cluster_ca_certificate = local.ca_certificate

  exec {
    api_version = local.exec.api_version
    command     = local.exec.command
    args        = local.exec.args
  }
}

module "load_balancer_controller" {
  source = "../../../modules/helm-release"

  name       = "aws-load-balancer-controller"
  namespace  = "kube-system"
  repository = "https://aws.github.io/eks-charts"
  chart      = "aws-load-balancer-controller"
  values     = [yamlencode({ clusterName = aws_eks_cluster.this.name, region = var.region, vpcId = aws_vpc.this.id })]

  # The release refers to none of these, so without the edges they could be destroyed before it.
  holds = {
    nodes = aws_eks_node_group.system.id

    # The way from the controller to the AWS API.
    routes       = [aws_route.nat.id, aws_route.internet.id]
    route_tables = concat(aws_route_table_association.private[*].id, aws_route_table_association.public[*].id)

    # The controllers' right to delete what they made.
    identity_agent = aws_eks_addon.pod_identity.id
    identities     = [for identity in aws_eks_pod_identity_association.controller : identity.id]
    policies       = [for attachment in aws_iam_role_policy_attachment.this : attachment.id]

    # This run's own right to use the cluster.
    access = aws_eks_access_policy_association.admin.id
  }
}

# Destroyed first. Load balancers that outlive the cluster keep the VPC from being deleted, and volumes stay billed.
resource "teardown_cluster" "this" {
  data    = "delete"
  holds   = [aws_eks_cluster.this.id, aws_eks_addon.ebs.id]
  timeout = "10m"

  depends_on = [module.load_balancer_controller]
}
