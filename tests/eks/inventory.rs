//! What exists in the account.

use std::collections::{BTreeMap, BTreeSet};

use crate::moto::Moto;
use crate::support::*;

/// Each kind that the example or a controller makes: its call, its list, and the pointer to its id.
#[rustfmt::skip]
pub const KINDS: [(&str, &str, &str, &str); 13] = [
    ("address", "ec2.describe_addresses", "/Addresses", "/AllocationId"),
    ("cluster", "eks.list_clusters", "/clusters", ""),
    ("internet gateway", "ec2.describe_internet_gateways", "/InternetGateways", "/InternetGatewayId"),
    ("load balancer", "elbv2.describe_load_balancers", "/LoadBalancers", "/LoadBalancerArn"),
    ("NAT gateway", "ec2.describe_nat_gateways", "/NatGateways", "/NatGatewayId"),
    ("network interface", "ec2.describe_network_interfaces", "/NetworkInterfaces", "/NetworkInterfaceId"),
    ("role", "iam.list_roles", "/Roles", "/RoleName"),
    ("route table", "ec2.describe_route_tables", "/RouteTables", "/RouteTableId"),
    ("security group", "ec2.describe_security_groups", "/SecurityGroups", "/GroupId"),
    ("subnet", "ec2.describe_subnets", "/Subnets", "/SubnetId"),
    ("target group", "elbv2.describe_target_groups", "/TargetGroups", "/TargetGroupArn"),
    ("volume", "ec2.describe_volumes", "/Volumes", "/VolumeId"),
    ("VPC", "ec2.describe_vpcs", "/Vpcs", "/VpcId"),
];

/// The kind and id of everything.
pub struct Inventory(BTreeSet<(&'static str, String)>);

impl Inventory {
    pub fn of(moto: &Moto) -> Result<Self> {
        let mut found = BTreeSet::new();
        for (kind, operation, list, id) in KINDS {
            let items = moto.list(operation, json!({}), list)?;
            found.extend(items.iter().map(|it| (kind, it.text(id).to_owned())));
        }
        // A deleted NAT gateway stays listed, as on AWS. moto also forgets to delete its interface.
        let gateways = moto.list("ec2.describe_nat_gateways", json!({}), "/NatGateways")?;
        for gateway in gateways.iter().filter(|it| it["State"] == "deleted") {
            let ids = ["/NatGatewayId", "/NatGatewayAddresses/0/NetworkInterfaceId"];
            found.retain(|(_, id)| ids.iter().all(|it| gateway.text(it) != id));
        }
        Ok(Self(found))
    }

    /// How many there are of each kind, beyond those in `earlier`.
    pub fn since(&self, earlier: &Self) -> Vec<(&'static str, usize)> {
        let mut counts = BTreeMap::new();
        for (kind, _) in self.0.difference(&earlier.0) {
            *counts.entry(*kind).or_default() += 1;
        }
        counts.into_iter().collect()
    }
}
