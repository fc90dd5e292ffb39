//! The test bed's EBS driver, with its disks in moto.

use std::collections::HashMap;

use crate::eks::NAME;
use crate::eks::{EBS_DRIVER, reach_aws};
use crate::moto::{Moto, REGION, tags};
use crate::support::*;

const ACCOUNT: &str = "ebs-csi-controller-sa";

pub fn start(cluster: &Cluster, moto: &Moto) -> Result<[Controller; 2]> {
    let (cloud, moto) = (Cloud::new()?, moto.clone());
    let driver = sim::aws::start_ebs(cluster, EBS_DRIVER, &cloud);
    let mut volumes = HashMap::<String, String>::new();
    let mirror = Controller::start(cluster, move |_| {
        for disk in cloud.resources()? {
            if let Some(name) = disk.strip_prefix("disk/")
                && !volumes.contains_key(&disk)
            {
                reach_aws(&moto, ACCOUNT)?;
                let tags = tags(&[
                    ("ebs.csi.aws.com/cluster", "true"),
                    ("CSIVolumeName", name),
                    (&format!("kubernetes.io/cluster/{NAME}"), "owned"),
                ]);
                let volume = json!({
                    "AvailabilityZone": format!("{REGION}a"),
                    "Size": 10,
                    "TagSpecifications": [{ "ResourceType": "volume", "Tags": tags }],
                });
                volumes.insert(disk, moto.text("ec2.create_volume", volume, "/VolumeId")?);
            }
        }
        if let Some(disk) = volumes.keys().find(|it| !cloud.contains(it)).cloned() {
            reach_aws(&moto, ACCOUNT)?;
            moto.call("ec2.delete_volume", json!({ "VolumeId": volumes[&disk] }))?;
            volumes.remove(&disk);
        }
        Ok(())
    });
    Ok([driver, mirror])
}
