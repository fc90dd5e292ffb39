//! A scenario, applied to a cluster of its own.

use std::collections::HashMap;
use std::time::Instant;

use testbed::sim::{aws, external};

use super::manifests::*;
use super::scenario::Scenario;
use crate::support::*;

/// For Helm and for the Kubernetes provider. What has not gone by then never will.
const PATIENCE: u8 = 40;
const ADDONS: [&str; 2] = ["helm_release.csi", "helm_release.lbc"];

pub struct World {
    pub cluster: Cluster,
    pub cloud: Cloud,
    pub stack: Stack,
    /// What the apply printed.
    pub applied: Output,
    _controllers: Vec<Controller>,
    _charts: Vec<Chart>,
    _pool: NodePool,
}

/// The README's block, up to its `depends_on`.
pub fn block(scenario: &Scenario, arguments: &str) -> String {
    let data = if scenario.keeps_data {
        "keep"
    } else {
        "delete"
    };
    format!("resource \"teardown_cluster\" \"this\" {{\n  data = \"{data}\"\n  {arguments}")
}

impl World {
    pub fn with_the_block(cli: Cli, scenario: &Scenario) -> Result<Self> {
        Self::apply(cli, scenario, Some(&block(scenario, "")))
    }

    /// `block` is the beginning of the resource that depends on all the rest.
    pub fn apply(cli: Cli, scenario: &Scenario, block: Option<&str>) -> Result<Self> {
        let cluster = Cluster::builder()
            .crds(aws::kinds().iter().map(Crd::definition))
            .controller("disruption")
            .start()?;
        let (cloud, pool) = (Cloud::new()?, pool(&cluster)?);
        cloud.set_clean_up("gizmo", seconds(1));
        let controllers = vec![
            aws::start_ebs(&cluster, "kube-system/csi", &cloud),
            aws::start_load_balancers(&cluster, "kube-system/lbc", &cloud),
            aws::start_karpenter(&cluster, "kube-system/karpenter", &cloud),
            external::start(
                &cluster,
                "zork/operator",
                "gizmos.zork.test",
                GIZMO_FINALIZER,
                &cloud,
            ),
        ];
        let mut configuration = Configuration {
            hcl: pool.hcl(),
            ..Configuration::default()
        };
        configuration.add_addons(scenario)?;
        configuration.add_own_objects(scenario);
        configuration.add_app(scenario)?;
        let Configuration {
            mut hcl,
            charts,
            addresses,
        } = configuration;
        hcl.extend(
            block.map(|it| format!("{it}\n  depends_on = [{}]\n}}\n", addresses.join(", "))),
        );
        let stack = stack(cli, &cluster)?;
        let applied = stack.write(&hcl)?.apply().succeeds()?;
        let by_hand = &scenario.by_hand;
        for (is_wanted, object) in [
            (by_hand.gizmo, gizmos().object("shop/by-hand", &[])),
            (by_hand.claim, claim("shop/by-hand")),
            (by_hand.load_balancer, load_balancer("shop/by-hand")),
        ] {
            is_wanted.then(|| cluster.create(&object)).transpose()?;
        }
        cloud.wait_for(scenario.cloud_resources())?;
        Ok(Self {
            cluster,
            cloud,
            stack,
            applied,
            _controllers: controllers,
            _charts: charts,
            _pool: pool,
        })
    }

    /// Repeats the destroy with the variables that an error offers, as a shell reads them.
    pub fn follow(&self, stop: &Output) -> Option<Invocation> {
        let line = stop
            .stderr
            .lines()
            .find(|it| it.starts_with("  TEARDOWN_"))?;
        let variables = line
            .split_whitespace()
            .take_while(|it| it.starts_with("TEARDOWN_"));
        let script = format!(
            "{} \"$CLI\" destroy -auto-approve",
            Vec::from_iter(variables).join(" ")
        );
        Some(self.stack.shell(&script))
    }
}

/// A hook takes a second over its backup, and never ends without its claim.
fn pool(cluster: &Cluster) -> Result<NodePool> {
    let mut began = HashMap::new();
    let backs_up = move |view: &View, pod: &Value| {
        let began = began.entry(pod.key()).or_insert_with(Instant::now);
        let claims = view.watched("persistentvolumeclaims", "shop")?;
        let has_claim = claims
            .iter()
            .any(|it| it.name() == "app" && !it.is_terminating());
        Ok(match has_claim && began.elapsed() > seconds(1) {
            true => PodOutcome::Succeeded,
            false => PodOutcome::Running,
        })
    };
    let pool = NodePool::serving(cluster, &[""]).run_to_completion(backs_up);
    pool.managed_by_terraform().start()
}

#[derive(Default)]
struct Configuration {
    hcl: String,
    charts: Vec<Chart>,
    /// What the block depends on.
    addresses: Vec<String>,
}

impl Configuration {
    fn release(&mut self, key: &str, chart: Chart, waits: bool, after: &[&str]) {
        let label = key.rsplit('/').next().unwrap_or(key);
        let arguments = format!(
            "wait = {waits}\n  timeout = {PATIENCE}\n  create_namespace = true\n  depends_on = [module.pool, {}]",
            after.join(", ")
        );
        self.hcl += &Stack::helm_release(label, key, &chart, &arguments);
        self.charts.push(chart);
        self.addresses.push(format!("helm_release.{label}"));
    }

    fn add_addons(&mut self, scenario: &Scenario) -> Result<()> {
        let controller = |name, image| workload("Deployment", name, image, json!({}));
        let driver = object(
            "storage.k8s.io/v1",
            "CSIDriver",
            "ebs.csi.aws.com",
            json!({}),
        );
        self.release(
            "kube-system/csi",
            chart("ebs", [controller("csi", "csi-provisioner"), driver])?,
            false,
            &[],
        );
        let lbc = chart(
            "aws-load-balancer-controller",
            [controller("lbc", "controller")],
        )?;
        self.release("kube-system/lbc", lbc, false, &[]);
        if scenario.app.budget {
            self.release(
                "kube-system/karpenter",
                chart("karpenter", [controller("karpenter", "controller")])?,
                false,
                &[],
            );
            let template = json!({"template": {"spec": {"nodeClassRef": {"name": "main"}}}});
            let pools = [
                object("karpenter.sh/v1", "NodePool", "main", template),
                object("karpenter.k8s.aws/v1", "EC2NodeClass", "main", json!({})),
            ];
            self.release(
                "kube-system/pools",
                chart("pools", pools)?,
                true,
                &["helm_release.karpenter"],
            );
        }
        if let Some(placement) = scenario.operator {
            let own = scenario
                .gizmo_in_operator
                .then(|| gizmos().object("zork/own", &[GIZMO_FINALIZER]));
            let chart = chart(
                "zork",
                own.into_iter().chain([controller("operator", "zork")]),
            )?;
            let mut crd = gizmos().definition();
            let path = match placement {
                CrdPlacement::Folder => "crds/gizmos.yaml",
                CrdPlacement::Templated => "templates/gizmos.yaml",
                CrdPlacement::Kept => {
                    crd["metadata"]["annotations"]["helm.sh/resource-policy"] = "keep".into();
                    "templates/gizmos.yaml"
                }
            };
            self.release("zork/operator", chart.file(path, crd)?, true, &[]);
        }
        Ok(())
    }

    fn add_own_objects(&mut self, Scenario { terraform, .. }: &Scenario) {
        let mut resource = |kind: &str, body: &str, after: &[&str], has_edge: bool| {
            self.hcl += &format!(
                "resource \"kubernetes_{kind}_v1\" \"own\" {{\n{body}\ndepends_on = [{}]\n}}\n",
                after.join(", ")
            );
            self.addresses
                .extend(has_edge.then(|| format!("kubernetes_{kind}_v1.own")));
        };
        let timeouts = format!("timeouts {{ delete = \"{PATIENCE}s\" }}");
        let after = if terraform.depends_on_addons {
            &ADDONS[..]
        } else {
            &[]
        };
        if terraform.namespace {
            resource(
                "namespace",
                &format!("metadata {{ name = \"shop\" }}\n{timeouts}"),
                after,
                true,
            );
        }
        if terraform.claim {
            let body = r#"metadata { name = "own" }
                wait_until_bound = false
                spec {
                  storage_class_name = "gp3"
                  access_modes       = ["ReadWriteOnce"]
                  resources { requests = { storage = "1Gi" } }
                }"#;
            resource("persistent_volume_claim", body, after, true);
        }
        if terraform.ingress {
            let body = r#"metadata { name = "own" }
                spec {
                  rule { host = "shop.example.test" }
                }"#;
            resource(
                "ingress",
                &format!("{body}\n{timeouts}"),
                after,
                terraform.block_depends_on_ingress,
            );
        }
    }

    fn add_app(&mut self, scenario: &Scenario) -> Result<()> {
        let app = &scenario.app;
        let mut pod = if app.claim {
            mounting("app")
        } else {
            json!({})
        };
        if app.budget {
            pod["nodeSelector"] = json!({"karpenter.sh/nodepool": "main"});
        }
        let objects = [
            (true, workload("Deployment", "app", "app", pod)),
            (app.claim, claim("app")),
            (app.load_balancer, load_balancer("app")),
            (app.hook, pre_delete_hook(mounting("app"))),
            (app.budget, budget("app", "app")),
            (scenario.gizmo_in_app, gizmos().object("shop/app", &[])),
        ];
        // The hook's claim goes after the block in any case. Without a pause, its disk would race the driver.
        if app.hook {
            self.hcl += r#"resource "terraform_data" "pause" {
                  depends_on = [helm_release.csi]
                  provisioner "local-exec" {
                    when    = destroy
                    command = "sleep 4"
                  }
                }
                "#;
        }
        let edges = [
            (app.depends_on_addons, ADDONS[0]),
            (app.depends_on_addons, ADDONS[1]),
            (app.hook, "terraform_data.pause"),
            (app.budget, "helm_release.pools"),
            (scenario.gizmo_in_app, "helm_release.operator"),
            (scenario.terraform.namespace, "kubernetes_namespace_v1.own"),
        ];
        let after = Vec::from_iter(edges.into_iter().filter_map(|(has, it)| has.then_some(it)));
        let objects = objects
            .into_iter()
            .filter_map(|(has, it)| has.then_some(it));
        self.release("shop/app", chart("app", objects)?, app.helm_waits, &after);
        Ok(())
    }
}
