variable "admin_role_arn" {
  description = "The IAM role that runs Terraform."
  type        = string
}

variable "load_balancer_policy_arn" {
  description = "The IAM policy from the AWS Load Balancer Controller's installation guide."
  type        = string
}

variable "region" {
  type    = string
  default = "us-east-2"
}

variable "zones" {
  type    = list(string)
  default = ["us-east-2a", "us-east-2b"]
}

variable "name" {
  type    = string
  default = "teardown-example"
}

provider "aws" {
  region = var.region
}

locals {
  trusted_services = {
    cluster       = "eks.amazonaws.com"
    nodes         = "ec2.amazonaws.com"
    ebs           = "pods.eks.amazonaws.com"
    load_balancer = "pods.eks.amazonaws.com"
  }
  policies = {
    cluster       = { role = "cluster", arn = "arn:aws:iam::aws:policy/AmazonEKSClusterPolicy" }
    worker        = { role = "nodes", arn = "arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy" }
    cni           = { role = "nodes", arn = "arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy" }
    registry      = { role = "nodes", arn = "arn:aws:iam::aws:policy/AmazonEC2ContainerRegistryReadOnly" }
    ebs           = { role = "ebs", arn = "arn:aws:iam::aws:policy/service-role/AmazonEBSCSIDriverPolicy" }
    load_balancer = { role = "load_balancer", arn = var.load_balancer_policy_arn }
  }
}

resource "aws_iam_role" "this" {
  for_each = local.trusted_services

  name = "${var.name}-${each.key}"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = ["sts:AssumeRole", "sts:TagSession"], Principal = { Service = each.value } }]
  })
}

resource "aws_iam_role_policy_attachment" "this" {
  for_each = local.policies

  role       = aws_iam_role.this[each.value.role].name
  policy_arn = each.value.arn
}

resource "aws_eks_cluster" "this" {
  name     = var.name
  role_arn = aws_iam_role.this["cluster"].arn

  access_config {
    authentication_mode                         = "API"
    bootstrap_cluster_creator_admin_permissions = false
  }

  vpc_config {
    subnet_ids = aws_subnet.private[*].id
  }

  depends_on = [aws_iam_role_policy_attachment.this]
}

resource "aws_eks_access_entry" "admin" {
  cluster_name  = aws_eks_cluster.this.name
  principal_arn = var.admin_role_arn
}

resource "aws_eks_access_policy_association" "admin" {
  cluster_name  = aws_eks_cluster.this.name
  principal_arn = aws_eks_access_entry.admin.principal_arn
  policy_arn    = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy"

  access_scope {
    type = "cluster"
  }
}

resource "aws_eks_node_group" "system" {
  cluster_name    = aws_eks_cluster.this.name
  node_group_name = "system"
  node_role_arn   = aws_iam_role.this["nodes"].arn
  subnet_ids      = aws_subnet.private[*].id

  scaling_config {
    min_size     = 2
    desired_size = 2
    max_size     = 3
  }

  # A node needs its way out to join the cluster.
  depends_on = [aws_route.nat, aws_route.internet, aws_route_table_association.private, aws_route_table_association.public]
}

resource "aws_eks_addon" "pod_identity" {
  cluster_name = aws_eks_node_group.system.cluster_name
  addon_name   = "eks-pod-identity-agent"
}

resource "aws_eks_pod_identity_association" "controller" {
  for_each = { ebs = "ebs-csi-controller-sa", load_balancer = "aws-load-balancer-controller" }

  cluster_name    = aws_eks_cluster.this.name
  namespace       = "kube-system"
  service_account = each.value
  role_arn        = aws_iam_role.this[each.key].arn
}

resource "aws_eks_addon" "ebs" {
  cluster_name = aws_eks_cluster.this.name
  addon_name   = "aws-ebs-csi-driver"

  depends_on = [aws_eks_addon.pod_identity, aws_eks_pod_identity_association.controller]
}
