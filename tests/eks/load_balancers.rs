//! The AWS Load Balancer Controller, with its resources in moto. The order is that of
//! `pkg/deploy/stack_deployer.go`, and the tags those of `pkg/deploy/tracking/provider.go`, in
//! <https://github.com/kubernetes-sigs/aws-load-balancer-controller>.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::eks::{NAME, reach_aws};
use crate::moto::{Moto, tags};
use crate::support::*;
use sim::aws::{BINDINGS, binding_of, entrances};

/// Of its Deployment and its service account.
const CONTROLLER: &str = "aws-load-balancer-controller";
const CLUSTER_TAG: (&str, &str) = ("elbv2.k8s.aws/cluster", NAME);
const BINDING_FINALIZER: &str = "elbv2.k8s.aws/resources";

/// On AWS a balancer's network interfaces outlast it, and keep its security group in use.
const INTERFACES_LINGER: Duration = seconds(3);

pub fn start(cluster: &Cluster, moto: &Moto) -> Controller {
    let mut balancers = Balancers {
        moto: moto.clone(),
        backend_group: None,
        stacks: HashMap::new(),
    };
    Controller::start_in(cluster, &format!("kube-system/{CONTROLLER}"), move |view| {
        for binding in view.watched(BINDINGS, "")? {
            match binding.is_terminating() {
                false => view.add_finalizer(&binding, BINDING_FINALIZER)?,
                true => view.remove_finalizer(&binding, BINDING_FINALIZER)?,
            }
        }
        for (entrance, finalizer) in entrances(view)? {
            match (
                entrance.is_terminating(),
                entrance.finalizers().contains(&finalizer),
            ) {
                (false, false) => view.add_finalizer(&entrance, finalizer)?,
                (false, true) => balancers.deploy(view, &entrance)?,
                (true, true) if balancers.clean_up(view, &entrance)? => {
                    view.remove_finalizer(&entrance, finalizer)?;
                }
                (true, _) => {}
            }
        }
        Ok(())
    })
}

struct Balancers {
    moto: Moto,
    /// All balancers share it, and it goes with the last.
    backend_group: Option<String>,
    /// By the UID of the Ingress or Service.
    stacks: HashMap<String, Resources>,
}

struct Resources {
    security_group: String,
    target_group: String,
    balancer: String,
    balancer_deleted: Option<Instant>,
}

impl Balancers {
    fn deploy(&mut self, view: &View, entrance: &Value) -> Result<()> {
        if self.stacks.contains_key(entrance.uid()) {
            return Ok(());
        }
        reach_aws(&self.moto, CONTROLLER)?;
        let (resources, hostname) = self.create(entrance)?;
        let mut binding = binding_of(entrance);
        binding["spec"]["targetGroupARN"] = json!(resources.target_group);
        let from = json!([{"securityGroup": {"groupID": self.backend_group}}]);
        binding["spec"]["networking"] = json!({"ingress": [{"from": from}]});
        self.stacks.insert(entrance.uid().to_owned(), resources);
        view.create(&binding)?;
        let kind = match entrance.text("/kind") {
            "Ingress" => sim::aws::INGRESSES,
            _ => "services",
        };
        let status = json!({ "loadBalancer": { "ingress": [{ "hostname": hostname }] } });
        view.patch_status(kind, &entrance.key(), &status).map(drop)
    }

    /// Returns the balancer's host name too.
    fn create(&mut self, entrance: &Value) -> Result<(Resources, String)> {
        let (moto, key) = (&self.moto, entrance.key());
        let (prefix, kind, protocol, target) = match entrance.text("/kind") {
            "Ingress" => {
                let backend = &entrance["spec"]["defaultBackend"]["service"];
                let target = format!(
                    "{key}-{}:{}",
                    backend.text("/name"),
                    backend["port"]["number"]
                );
                ("ingress.k8s.aws", "application", "HTTP", target)
            }
            _ => {
                let target = format!("{key}:{}", entrance["spec"]["ports"][0]["port"]);
                ("service.k8s.aws", "network", "TCP", target)
            }
        };
        let tagged = |resource: &str| {
            let (stack, id) = (format!("{prefix}/stack"), format!("{prefix}/resource"));
            tags(&[CLUSTER_TAG, (&stack, &key), (&id, resource)])
        };
        let name = format!("k8s-{}-{}", entrance.namespace(), entrance.name());

        let public =
            json!({ "Filters": [{ "Name": "tag:kubernetes.io/role/elb", "Values": ["1"] }] });
        let subnets = moto.list("ec2.describe_subnets", public, "/Subnets")?;
        let vpc = &subnets
            .first()
            .context("no subnet is tagged for balancers")?["VpcId"];
        let subnets: Vec<_> = subnets.iter().map(|it| &it["SubnetId"]).collect();
        let security_group = |name: &str, tags: Value| {
            let group = json!({
                "GroupName": name, "Description": "[k8s] For a LoadBalancer", "VpcId": vpc,
                "TagSpecifications": [{ "ResourceType": "security-group", "Tags": tags }],
            });
            moto.text("ec2.create_security_group", group, "/GroupId")
        };

        if self.backend_group.is_none() {
            let tags = tags(&[CLUSTER_TAG, ("elbv2.k8s.aws/resource", "backend-sg")]);
            self.backend_group = Some(security_group(&format!("k8s-traffic-{NAME}"), tags)?);
        }
        let security_group = security_group(&name, tagged("ManagedLBSecurityGroup"))?;
        let targets = json!({
            "Name": name, "Protocol": protocol, "Port": 80, "VpcId": vpc, "Tags": tagged(&target),
        });
        let target_group = moto.text(
            "elbv2.create_target_group",
            targets,
            "/TargetGroups/0/TargetGroupArn",
        )?;
        let balancer = json!({
            "Name": name, "Type": kind, "Scheme": "internet-facing", "Subnets": subnets,
            "SecurityGroups": [security_group, self.backend_group], "Tags": tagged("LoadBalancer"),
        });
        let made = moto.call("elbv2.create_load_balancer", balancer)?;
        let balancer = made.text("/LoadBalancers/0/LoadBalancerArn").to_owned();
        let listener = json!({
            "LoadBalancerArn": balancer, "Protocol": protocol, "Port": 80, "Tags": tagged("80"),
            "DefaultActions": [{ "Type": "forward", "TargetGroupArn": target_group }],
        });
        moto.call("elbv2.create_listener", listener)?;
        let resources = Resources {
            security_group,
            target_group,
            balancer,
            balancer_deleted: None,
        };
        Ok((resources, made.text("/LoadBalancers/0/DNSName").to_owned()))
    }

    /// Takes the next step, and says whether all is gone.
    fn clean_up(&mut self, view: &View, entrance: &Value) -> Result<bool> {
        let (moto, binding) = (&self.moto, binding_of(entrance).key());
        let Some(resources) = self.stacks.get_mut(entrance.uid()) else {
            return Ok(true);
        };
        let Some(deleted) = resources.balancer_deleted else {
            reach_aws(moto, CONTROLLER)?;
            moto.call(
                "elbv2.delete_load_balancer",
                json!({ "LoadBalancerArn": resources.balancer }),
            )?;
            resources.balancer_deleted = Some(Instant::now());
            view.delete(BINDINGS, &binding)?;
            return Ok(false);
        };
        if deleted.elapsed() < INTERFACES_LINGER || view.exists(BINDINGS, &binding)? {
            return Ok(false);
        }
        reach_aws(moto, CONTROLLER)?;
        moto.call(
            "elbv2.delete_target_group",
            json!({ "TargetGroupArn": resources.target_group }),
        )?;
        moto.call(
            "ec2.delete_security_group",
            json!({ "GroupId": resources.security_group }),
        )?;
        self.stacks.remove(entrance.uid());
        if let Some(group) = self.backend_group.take_if(|_| self.stacks.is_empty()) {
            moto.call("ec2.delete_security_group", json!({ "GroupId": group }))?;
        }
        Ok(true)
    }
}
