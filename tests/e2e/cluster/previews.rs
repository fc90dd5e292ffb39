//! `namespaces`: two preview environments on a cluster that lives on.

use std::collections::BTreeSet;

use sim::argocd::APPLICATIONS;
use sim::aws;

use crate::support::*;

/// A volume has this while it is attached. The simulated driver leaves it to the test.
const ATTACHED: &str = "external-attacher/ebs-csi-aws-com";

/// What a team runs. The simulators name cloud resources after objects, so each name has the team's.
const WORKLOADS: &str = "
{ apiVersion: v1, kind: Service, metadata: { name: TEAM }, spec: { type: LoadBalancer, ports: [{ port: 80 }] } }
---
{ apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: { name: TEAM } }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: TEAM }
spec:
  serviceName: TEAM
  selector: { matchLabels: { app: database } }
  template:
    metadata: { labels: { app: database } }
    spec: { containers: [{ name: main, image: database }] }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec: { storageClassName: gp3, accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } }
";
/// A load balancer and its targets, a scale loop, a disk and its attachment.
const RESOURCES_OF_A_TEAM: usize = 5;

const CLUSTER_SCOPED: &str = "
{ apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: { name: shared } }
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: { name: shared }
spec: { template: { spec: { nodeClassRef: { group: karpenter.k8s.aws, kind: EC2NodeClass, name: shared } } } }
---
{ apiVersion: keda.sh/v1alpha1, kind: ClusterTriggerAuthentication, metadata: { name: shared } }
";

const OPERATOR: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: { name: NAME }
spec:
  selector: { matchLabels: { app: NAME } }
  template:
    metadata: { labels: { app: NAME } }
    spec: { containers: [{ name: main, image: NAME }] }
";

const APPLICATION: &str = "
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: { name: gateways, namespace: platform }
spec:
  source: { path: gateways }
  destination: { server: 'https://kubernetes.default.svc', namespace: pr-1 }
  syncPolicy: { automated: { selfHeal: true } }
";
const APPLIED: &str = "
apiVersion: v1
kind: Service
metadata: { name: pr-1-gateway, namespace: pr-1 }
spec: { type: LoadBalancer, ports: [{ port: 443 }] }
";

#[test]
fn two_previews_go_at_once_and_touch_nothing_else() -> Result<()> {
    let widgets = Crd::new(Operator::EXAMPLE_GROUP, "Widget");
    let kinds = [aws::kinds(), sim::keda::kinds()].concat();
    let application = Crd::new("argoproj.io", "Application").version("v1alpha1");
    let kinds = kinds.into_iter().chain([application, widgets]);
    let cluster = Cluster::builder()
        .crds(kinds.map(|it| it.definition()))
        .start()?;
    let (cloud, git) = (Cloud::new()?, Scratch::new("git")?);
    git.write("gateways.yaml", APPLIED)?;
    let _nodes = NodePool::serving(&cluster, &[""]).start()?;
    let _controllers = [
        aws::start_load_balancers(&cluster, "platform/aws-load-balancer-controller", &cloud),
        aws::start_ebs(&cluster, "platform/ebs-csi-controller", &cloud),
        aws::start_karpenter(&cluster, "platform/karpenter", &cloud),
        sim::keda::start(&cluster, &cloud),
        sim::argocd::start(&cluster, "platform/argocd", &git)?,
    ];
    let operator = Operator::start_with(
        &cluster,
        "platform/widgets",
        Operator::EXAMPLE_GROUP,
        seconds(0),
    )?;
    install_platform(&cluster, &operator)?;
    // Beside the team's, an instance, its profile and KEDA's credentials.
    cloud.wait_for(RESOURCES_OF_A_TEAM + 3)?;
    let shared = cloud.resources()?;

    let first = Preview::apply(Cli::Tofu, &cluster, "pr-1", &operator)?;
    let second = Preview::apply(Cli::Terraform, &cluster, "pr-2", &operator)?;
    cloud.wait_for(shared.len() + 2 * RESOURCES_OF_A_TEAM)?;
    operator.cloud.wait_for(3)?;
    refuses_what_argo_cd_would_restore(&cluster, &first)?;

    first.set_attached(true)?;
    second.set_attached(true)?;
    let mut first_destroy = first.stack.destroy().spawn()?;
    let mut second_destroy = second.stack.destroy().spawn()?;
    let is_last = |it: &Preview| Ok(it.volume()?.finalizers() == [ATTACHED]);
    first_destroy.until("only the first volume is left", || is_last(&first))?;
    second_destroy.until("only the second volume is left", || is_last(&second))?;
    // Each waits for its own volume, and for no other.
    first.set_attached(false)?;
    first_destroy.succeeds()?;
    ensure!(second_destroy.is_running()?, "{}", second_destroy.output()?);
    assert_eq!(second.stack.resources()?.len(), 2);
    second.set_attached(false)?;
    second_destroy.succeeds()?;

    assert_eq!(cloud.resources()?, shared);
    assert_eq!(operator.cloud.resources()?, ["platform/shared"]);
    assert_eq!(
        cluster.names("persistentvolumes", "")?,
        ["platform-data-shared-0"]
    );
    first.assert_deleted_only_its_own()?;
    second.assert_deleted_only_its_own()
}

fn create_namespace(cluster: &Cluster, name: &str) -> Result<Value> {
    cluster
        .create(&json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name } }))
}

/// The operators, and objects of every kind that a preview has, which belong to no preview.
fn install_platform(cluster: &Cluster, operator: &Operator) -> Result<()> {
    create_namespace(cluster, "platform")?;
    for name in [
        "argocd",
        "aws-load-balancer-controller",
        "ebs-csi-controller",
        "karpenter",
        "keda",
        "widgets",
    ] {
        cluster.apply_in("platform", &OPERATOR.replace("NAME", name))?;
    }
    cluster.apply_in("platform", &WORKLOADS.replace("TEAM", "shared"))?;
    cluster.create(&operator.widgets.object("platform/shared", &[]))?;
    cluster.apply(CLUSTER_SCOPED).map(drop)
}

fn refuses_what_argo_cd_would_restore(cluster: &Cluster, preview: &Preview) -> Result<()> {
    cluster.apply(APPLICATION)?;
    eventually("the Application has synced", || {
        let application = cluster.get(APPLICATIONS, "platform/gateways")?;
        Ok(application.is_some_and(|it| !it.items("/status/resources").is_empty()))
    })?;
    let refusal = preview.stack.destroy().fails()?;
    refusal.error_mentions(&["Application", "platform/gateways", "pr-1-gateway"]);
    assert!(preview.cluster.writes()?.is_empty(), "{refusal}");
    // It has no finalizer, so its Service stays for the next destroy.
    cluster.delete(APPLICATIONS, "platform/gateways")
}

/// A release in a namespace of its own, and a Widget made by hand in a second one.
struct Preview {
    name: &'static str,
    /// With an audit trail of its own.
    cluster: Cluster,
    stack: Stack,
    _chart: Chart,
}

impl Preview {
    fn apply(cli: Cli, cluster: &Cluster, name: &'static str, operator: &Operator) -> Result<Self> {
        let cluster = cluster.with_new_provider()?;
        create_namespace(&cluster, name)?;
        create_namespace(&cluster, &format!("{name}-jobs"))?;
        cluster.create(&operator.widgets.object(&format!("{name}-jobs/work"), &[]))?;
        let chart = Chart::new()?.file("templates/all.yaml", WORKLOADS.replace("TEAM", name))?;
        let release = Stack::helm_release("app", &format!("{name}/app"), &chart, "");
        let stack = stack(cli, &cluster)?;
        stack.write(&format!(
            r#"{release}
               resource "teardown_cluster" "preview" {{
                 data        = "delete"
                 also_delete = ["*"]
                 namespaces  = ["{name}", "{name}-*"]
                 depends_on  = [helm_release.app]
               }}"#
        ))?;
        stack.apply().succeeds()?;
        Ok(Self {
            name,
            cluster,
            stack,
            _chart: chart,
        })
    }

    fn volume(&self) -> Result<Value> {
        let name = format!("{0}-data-{0}-0", self.name);
        let volume = self.cluster.get("persistentvolumes", &name)?;
        volume.with_context(|| format!("{name} is gone"))
    }

    fn set_attached(&self, is_attached: bool) -> Result<()> {
        eventually("the volume's finalizers are changed", || {
            match is_attached {
                true => self.cluster.add_finalizer(&self.volume()?, ATTACHED)?,
                false => self.cluster.remove_finalizer(&self.volume()?, ATTACHED)?,
            }
            Ok(true)
        })
    }

    fn assert_deleted_only_its_own(&self) -> Result<()> {
        let writes = self.cluster.writes()?;
        for write in &writes {
            // Its namespaces, its volume and the attachment of that are all named after it.
            assert!(write.key.starts_with(self.name), "{write:?}");
            assert_eq!(write.verb, "delete", "{write:?}");
        }
        let kinds = BTreeSet::from_iter(writes.iter().filter_map(|it| it.kind.split('.').next()));
        for kind in [
            "services",
            "scaledobjects",
            "widgets",
            "statefulsets",
            "persistentvolumeclaims",
        ] {
            assert!(kinds.contains(kind), "{kind} are not among {kinds:?}");
        }
        Ok(())
    }
}
