# Made outside Terraform: the set that brings up all the others, and the network.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: bootstrap
  namespace: argocd
spec:
  generators:
    - list:
        elements: [{ app: addons }]
  template:
    metadata:
      name: "{{app}}"
    spec:
      project: default
      source: { repoURL: "https://git.example.test/platform", path: "{{app}}" }
      destination: { server: "https://kubernetes.default.svc", namespace: argocd }
      syncPolicy:
        automated: { selfHeal: true }
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: VPC
metadata: { name: vpc, labels: { network: hub } }
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: Subnet
metadata: { name: subnet-a, labels: { network: hub } }
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: Subnet
metadata: { name: subnet-b, labels: { network: hub } }
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: EIP
metadata: { name: address, labels: { network: hub } }
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: NATGateway
metadata: { name: nat, labels: { network: hub } }
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: InternetGateway
metadata: { name: internet, labels: { network: hub } }
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: Route
metadata: { name: to-nat, labels: { network: hub } }
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: Route
metadata: { name: to-internet, labels: { network: hub } }
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: RouteTable
metadata: { name: table, labels: { network: hub } }
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: RouteTableAssociation
metadata: { name: association, labels: { network: hub } }
---
apiVersion: eks.aws.upbound.io/v1beta1
kind: Cluster
metadata: { name: spoke, labels: { network: hub } }
