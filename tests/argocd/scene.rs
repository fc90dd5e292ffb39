//! A cluster with Argo CD, a Git repository and a load balancer controller.

pub use testbed::real::ArgoCd;
pub use testbed::sim::argocd::{APPLICATIONS, SETS};

pub use crate::support::*;

pub const PROJECTS: &str = "appprojects.argoproj.io";
pub const CLAIMS: &str = "persistentvolumeclaims";
pub const CASCADE: &str = "resources-finalizer.argocd.argoproj.io";
pub const NOTHING: [&str; 0] = [];
const BALANCER: &str = "service.kubernetes.io/load-balancer-cleanup";

pub struct Scene {
    pub argo: ArgoCd,
    _balancers: Controller,
    _pool: NodePool,
    /// It has `namespace/name` for each load balancer, and `ran/NAME` for each Job that succeeded.
    pub cloud: Cloud,
    pub reports: Scratch,
    pub cluster: Cluster,
}

impl Scene {
    /// Each entry of `git` is a path in the repository, and its objects. There is a namespace `shop`.
    pub fn start(git: &[(&str, Vec<Value>)]) -> Result<Self> {
        let (cluster, cloud) = (
            Cluster::builder().crds(ArgoCd::definitions()?).start()?,
            Cloud::new()?,
        );
        let folder = Scratch::new("git")?;
        for (path, objects) in git {
            folder.write(format!("{path}.yaml"), manifests(objects))?;
        }
        cluster.apply_json(&object("v1", "Namespace", "shop", json!({})))?;
        let install =
            cluster
                .tool("helm")?
                .args(["install", "argocd", "-n", "argocd", "--create-namespace"]);
        install.arg(ArgoCd::chart()).succeeds()?;
        let account = cloud.clone();
        let pool = NodePool::serving(&cluster, &[""])
            .run_to_completion(move |view, pod| run_job(view, pod, &account));
        let scene = Self {
            argo: ArgoCd::start(&cluster, "argocd", &folder)?,
            _balancers: serve_load_balancers(&cluster, &cloud),
            _pool: pool.start()?,
            reports: Scratch::new("reports")?,
            cloud,
            cluster,
        };
        eventually("Argo CD has started", || {
            scene.cluster.exists(PROJECTS, "argocd/default")
        })?;
        Ok(scene)
    }

    pub fn put(&self, objects: &[Value]) -> Result<()> {
        self.cluster
            .apply(&self.argo.localized(&manifests(objects)))
            .map(drop)
    }

    /// Waits until there are this many Applications, and each has synced.
    pub fn synced(&self, count: usize) -> Result<()> {
        wait_until_synced(&self.cluster, count)
    }

    pub fn application(&self, name: &str) -> Result<Value> {
        self.cluster
            .get(APPLICATIONS, &format!("argocd/{name}"))?
            .with_context(|| format!("{name} is gone"))
    }

    pub fn applications(&self) -> Result<Vec<String>> {
        self.cluster.names(APPLICATIONS, "")
    }

    /// The command line, with these words.
    pub fn command(&self, words: &str) -> Result<Invocation> {
        command(&self.cluster, words).map(|it| it.env("TEARDOWN_REPORT_DIR", &*self.reports))
    }

    pub fn clean(&self) -> Result<Invocation> {
        self.command("clean --data delete --yes")
    }

    pub fn recipe(&self) -> Result<Invocation> {
        self.command("run --recipe argocd --yes")
    }

    /// A stack, applied, in which a release with a default guard has these objects.
    pub fn guarded_release(&self, objects: &[Value]) -> Result<(Stack, Chart)> {
        self.guarded_release_with(objects, "")
    }

    /// The same, with more in the guard's block.
    pub fn guarded_release_with(&self, objects: &[Value], more: &str) -> Result<(Stack, Chart)> {
        let chart = Chart::new()?.file(
            "templates/all.yaml",
            self.argo.localized(&manifests(objects)),
        )?;
        let guard = format!(
            "resource \"teardown_helm_wait_guard\" \"apps\" {{
            release = helm_release.apps.name
            namespace = helm_release.apps.namespace
            timeout = \"60s\"
            {more}
        }}"
        );
        let stack = stack(Cli::Tofu, &self.cluster)?;
        stack
            .write(&(Stack::helm_release("apps", "argocd/apps", &chart, "") + &guard))?
            .apply()
            .succeeds()?;
        Ok((stack, chart))
    }

    /// The keys of this kind that the product has deleted, in order.
    pub fn deleted(&self, kind: &str) -> Result<Vec<String>> {
        let writes = self.cluster.writes()?.into_iter();
        Ok(writes
            .filter(|it| it.verb == "delete" && it.kind == kind && it.status < 300)
            .map(|it| it.key)
            .collect())
    }

    /// How often Argo CD has made this Service.
    pub fn times_made(&self, key: &str) -> Result<usize> {
        let requests = self.cluster.requests_by("simulator")?.into_iter();
        Ok(requests
            .filter(|it| it.kind == "services" && it.key == key && it.status == 201)
            .count())
    }
}

pub fn command(cluster: &Cluster, words: &str) -> Result<Invocation> {
    let command = Invocation::of(BINARY)
        .args(words.split(' '))
        .env("TEARDOWN_TIMEOUT", "60s");
    Ok(command.env("KUBECONFIG", cluster.kubeconfig(cluster.provider())?))
}

pub fn wait_until_synced(cluster: &Cluster, count: usize) -> Result<()> {
    eventually_within(
        seconds(150),
        &format!("{count} Applications have synced"),
        || {
            let all = cluster.list(APPLICATIONS, "")?;
            // One that was compared before the repo server listened would wait for minutes.
            for it in all.iter().filter(|it| {
                it["status"]["conditions"]
                    .to_string()
                    .contains("connection refused")
            }) {
                let refresh =
                    json!({"metadata": {"annotations": {"argocd.argoproj.io/refresh": "hard"}}});
                cluster.patch(APPLICATIONS, &it.key(), &refresh)?;
            }
            let late = all.iter().find(|it| {
                it.text("/status/sync/status") != "Synced" || !it["operation"].is_null()
            });
            ensure!(late.is_none(), "{}", json!(late));
            Ok(all.len() == count)
        },
    )
}

/// A pod cannot start without its claim.
fn run_job(view: &View, pod: &Value, cloud: &Cloud) -> Result<PodOutcome> {
    let claim = pod.text("/spec/volumes/0/persistentVolumeClaim/claimName");
    let claim = view.get(CLAIMS, &format!("{}/{claim}", pod.namespace()))?;
    if claim.is_none_or(|it| it.is_terminating()) {
        return Ok(PodOutcome::Running);
    }
    cloud.create(&format!(
        "ran/{}",
        pod.text("/metadata/ownerReferences/0/name")
    ))?;
    Ok(PodOutcome::Succeeded)
}

/// It gives no address to a Service named `slow`, which so never turns healthy.
pub fn serve_load_balancers(cluster: &Cluster, cloud: &Cloud) -> Controller {
    let cloud = cloud.clone();
    Controller::start(cluster, move |view| {
        for it in view
            .watched("services", "")?
            .iter()
            .filter(|it| it["spec"]["type"] == "LoadBalancer")
        {
            if it.is_terminating() {
                cloud.remove(&it.key())?;
                view.remove_finalizer(it, BALANCER)?;
            } else if !it.finalizers().contains(&BALANCER) {
                view.add_finalizer(it, BALANCER)?;
                cloud.create(&it.key())?;
            } else if it.name() != "slow" && it.items("/status/loadBalancer/ingress").is_empty() {
                let address = json!({"hostname": format!("{}.elb.example.test", it.name())});
                view.patch_status(
                    "services",
                    &it.key(),
                    &json!({"loadBalancer": {"ingress": [address]}}),
                )?;
            }
        }
        Ok(())
    })
}

/// Argo CD 2 reads a file that starts with a brace as JSON alone.
fn manifests(objects: &[Value]) -> String {
    objects.iter().map(|it| format!("---\n{it}\n")).collect()
}

pub fn object(api_version: &str, kind: &str, key: &str, mut rest: Value) -> Value {
    let (namespace, name) = key
        .split_once('/')
        .map_or((None, key), |it| (Some(it.0), it.1));
    (rest["apiVersion"], rest["kind"]) = (json!(api_version), json!(kind));
    rest["metadata"]["name"] = json!(name);
    if let Some(namespace) = namespace {
        rest["metadata"]["namespace"] = json!(namespace);
    }
    rest
}

/// Sets the value at a path whose keys have spaces between them.
pub fn with(mut object: Value, path: &str, value: impl Into<Value>) -> Value {
    *path.split(' ').fold(&mut object, |it, key| &mut it[key]) = value.into();
    object
}

pub fn annotated(object: Value, key: &str, value: &str) -> Value {
    with(
        object,
        &format!("metadata annotations argocd.argoproj.io/{key}"),
        value,
    )
}

pub fn balancer(name: &str) -> Value {
    let spec = json!({"spec": {"type": "LoadBalancer", "ports": [{"port": 80}]}});
    object("v1", "Service", &format!("shop/{name}"), spec)
}

pub fn settings(name: &str) -> Value {
    object("v1", "ConfigMap", &format!("shop/{name}"), json!({}))
}

pub fn claim(name: &str) -> Value {
    let spec =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    object(
        "v1",
        "PersistentVolumeClaim",
        &format!("shop/{name}"),
        json!({"spec": spec}),
    )
}

/// It cascades, heals itself, and deploys the path of its own name.
pub fn application(name: &str) -> Value {
    let spec = json!({
        "project": "default",
        "source": {"repoURL": ArgoCd::REPOSITORY, "path": name},
        "destination": {"server": "https://kubernetes.default.svc", "namespace": "shop"},
        "syncPolicy": {"automated": {"selfHeal": true}},
    });
    let rest = json!({"metadata": {"finalizers": [CASCADE]}, "spec": spec});
    object(
        "argoproj.io/v1alpha1",
        "Application",
        &format!("argocd/{name}"),
        rest,
    )
}

pub fn project(name: &str) -> Value {
    let spec = json!({"sourceRepos": ["*"], "sourceNamespaces": ["*"], "destinations": [{"server": "*", "namespace": "*"}]});
    object(
        "argoproj.io/v1alpha1",
        "AppProject",
        &format!("argocd/{name}"),
        json!({"spec": spec}),
    )
}
