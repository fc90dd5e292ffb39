//! Small clusters, and what is derived for each.

use std::collections::HashSet;

use serde_json::{Value, json};
use teardown_support::words::join;

use super::{Derived, How};
use crate::config::{CleaningArguments, Policy};
use crate::render::left_behind::entries;
use crate::rules::CleanRules;
use crate::rules::select::History;
use crate::rules::testing::{Sample, World, names};

const ARGO: &str = "resources-finalizer.argocd.argoproj.io";

impl CleanRules {
    /// For a first look. `data` is `delete` unless the arguments say otherwise.
    pub fn for_tests(mut arguments: Value) -> Self {
        arguments["data"] = arguments.get("data").cloned().unwrap_or("delete".into());
        let cleaning = CleaningArguments::read(&arguments).unwrap();
        Self {
            cleaning: cleaning.with(Policy::default()).unwrap(),
            releases: Default::default(),
            hostname: Some("runner".into()),
            api_addresses: vec!["api.example.test".into()],
            stuck: HashSet::new(),
            streams: HashSet::new(),
            busy: HashSet::new(),
            disarming_tried: HashSet::new(),
            only_looks: true,
            pauses_all: false,
            without_manager: None,
        }
    }
}

fn derive(arguments: Value, samples: impl IntoIterator<Item = Sample>) -> Derived {
    let (world, mut rules) = (World::of(samples), CleanRules::for_tests(arguments));
    let survey = |rules: &CleanRules| {
        world
            .survey(&rules.clone().into_step(), &History::default())
            .unwrap()
            .0
    };
    let derived = survey(&rules).cleaning.unwrap().derived;
    // The gate has a graph of its own, and must agree with the first round.
    rules.only_looks = false;
    let working = survey(&rules);
    assert_eq!(
        working.refusal.is_some(),
        derived.refusal.is_some(),
        "{:?}",
        working.refusal
    );
    derived
}

/// The rounds with `>` between them, and after `|` what is named as left. `~` marks a detachment.
fn summary(derived: &Derived) -> String {
    let rounds = derived.rounds.iter().map(|round| {
        let name = |it: &super::Removal| match it.how {
            How::Delete => it.object.name.to_string(),
            How::Await | How::AwaitRelease => format!("({})", it.object.name),
            How::Detach { .. } => format!("~{}", it.object.name),
        };
        let mut names: Vec<_> = round.iter().map(name).collect();
        names.sort();
        join(names, " ")
    });
    let left = derived.left_behind.iter().flat_map(|it| &it.objects);
    format!(
        "{} | {}",
        join(rounds, " > "),
        names(left.map(|it| &it.object.uid))
    )
    .trim()
    .to_owned()
}

fn all() -> Value {
    json!({"also_delete": ["*"]})
}

fn load_balancer(name: &str) -> Sample {
    Sample::of("Service", name).with("spec", json!({"type": "LoadBalancer"}))
}

fn claim(name: &str) -> Sample {
    Sample::of("PersistentVolumeClaim", name)
}

fn volume(name: &str, claim: &str, policy: &str) -> Sample {
    let claim = json!({"namespace": "home", "name": claim, "uid": claim});
    Sample::of("PersistentVolume", name).with(
        "spec",
        json!({"claimRef": claim, "persistentVolumeReclaimPolicy": policy}),
    )
}

fn pod(name: &str, owner: &str, spec: Value) -> Sample {
    Sample::of("Pod", name)
        .owned_by(&[owner])
        .with("spec", spec)
}

fn mounting(claim: &str) -> Value {
    json!({"volumes": [{"persistentVolumeClaim": {"claimName": claim}}]})
}

fn workload(name: &str, image: &str) -> Sample {
    let pod = json!({"serviceAccountName": name, "containers": [{"image": image}]});
    Sample::of("Deployment", name)
        .with("kind", "Deployment".into())
        .with("metadata", json!({"name": name, "namespace": "home"}))
        .with("spec", json!({"template": {"spec": pod}}))
}

/// A workload whose role names a kind of `example.com`.
fn operator(name: &str, plural: &str) -> [Sample; 3] {
    let role = format!("{name}-role");
    let rule = json!({"apiGroups": ["example.com"], "resources": [plural], "verbs": ["update"]});
    [
        workload(name, "operator"),
        Sample::of("ClusterRole", &role)
            .with("kind", "ClusterRole".into())
            .with("rules", json!([rule])),
        Sample::of("ClusterRoleBinding", &format!("{name}-binding"))
            .with("kind", "ClusterRoleBinding".into())
            .with("roleRef", json!({"kind": "ClusterRole", "name": role}))
            .with(
                "subjects",
                json!([{"kind": "ServiceAccount", "namespace": "home", "name": name}]),
            ),
    ]
}

fn owned([workload, role, binding]: [Sample; 3], owner: &str) -> [Sample; 3] {
    [workload.owned_by(&[owner]), role, binding]
}

fn custom(kind: &str, name: &str) -> Sample {
    Sample::of(kind, name).finalizers(&["example.com/clean-up"])
}

/// The pool `name`, and its node `name-node`.
fn pool(name: &str) -> [Sample; 3] {
    let held = |it: Sample| it.finalizers(&["karpenter.sh/termination"]);
    [
        Sample::of("NodePool", name),
        held(Sample::of("NodeClaim", &format!("{name}-claim")))
            .owned_by(&[&format!("NodePool/{name}")]),
        held(Sample::of("Node", &format!("{name}-node")))
            .owned_by(&[&format!("NodeClaim/{name}-claim")]),
    ]
}

fn application(name: &str, server: &str) -> Sample {
    let spec =
        json!({"destination": {"server": server}, "syncPolicy": {"automated": {"selfHeal": true}}});
    Sample::of("Application", name)
        .finalizers(&[ARGO])
        .with("spec", spec)
}

fn local(name: &str) -> Sample {
    application(name, "https://kubernetes.default.svc")
}

fn tracked(mut sample: Sample, application: &str) -> Sample {
    let id = format!("{application}:any:home/{}", sample.0.metadata.name);
    let annotations = &mut sample.0.metadata.annotations;
    annotations.insert("argocd.argoproj.io/tracking-id".into(), id);
    sample
}

macro_rules! samples {
    ($($one:expr),* $(; $($several:expr),+)?) => {
        [$($one),*].into_iter()$($(.chain($several))+)?.collect::<Vec<Sample>>()
    };
}

mod whole_destroy;

fn check(cases: Vec<(Value, Vec<Sample>, &str)>) {
    for (index, (arguments, samples, expected)) in cases.into_iter().enumerate() {
        let derived = derive(arguments, samples);
        assert!(
            derived.refusal.is_none(),
            "case {index}: {:?}",
            derived.refusal
        );
        assert_eq!(summary(&derived), expected, "case {index}");
    }
}

fn database() -> Vec<Sample> {
    samples![
        Sample::of("StatefulSet", "db"),
        pod("db-0", "StatefulSet/db", mounting("data")),
        claim("data"),
        volume("disk", "data", "Delete")
    ]
}

#[test]
fn a_delete_has_the_gravest_effect_of_all_that_goes_with_it() {
    let keep = || json!({"data": "keep", "also_delete": ["*"]});
    let job = || {
        let workload = Sample::of("Workload", "queued").owned_by(&["Job/job"]);
        samples![
            Sample::of("Job", "job"),
            workload,
            claim("scratch").owned_by(&["Job/job"])
        ]
    };
    let made = || {
        samples![
            Sample::of("Widget", "widget"),
            load_balancer("lb").owned_by(&["Widget/widget"])
        ]
    };
    let backed_up = samples![
        custom("Widget", "widget"),
        Sample::of("Backup", "backup").owned_by(&["Widget/widget"])
    ];
    let bookkeeping = samples![pod("runs", "Job/job", json!({})), Sample::of("Widget", "record").owned_by(&["Pod/runs"]); job()];
    check(vec![
        (
            all(),
            samples![
                Sample::new("plain"),
                Sample::of("Service", "internal"),
                Sample::of("Widget", "idle")
            ],
            "|",
        ),
        (
            json!({}),
            samples![custom("Widget", "widget"), custom("ConfigMap", "held")],
            "| held widget",
        ),
        (
            json!({"also_delete": ["widgets"]}),
            samples![custom("Widget", "widget"), custom("Fleet", "fleet")],
            "widget | fleet",
        ),
        (
            all(),
            samples![custom("Fleet", "fleet"), custom("Backup", "backup")],
            "fleet | backup",
        ),
        (
            keep(),
            samples![load_balancer("lb"); database()],
            "lb | data",
        ),
        (json!({}), job(), "job |"),
        (keep(), job(), "| job queued scratch"),
        (json!({}), made(), "widget |"),
        (all(), backed_up, "| backup widget"),
        (json!({}), bookkeeping, "job |"),
        (
            all(),
            samples![custom("Namespace", "held"), custom("Node", "node")],
            "| held node",
        ),
    ]);
}

#[test]
fn the_order_follows_from_who_needs_whom() {
    let elsewhere = load_balancer("other").within("away");
    let installer = samples![custom("Fleet", "fleet"), custom("Widget", "widget"); owned(operator("inner", "widgets"), "Fleet/fleet")];
    let nested = samples![custom("Fleet", "fleet"), custom("Widget", "widget").owned_by(&["Fleet/fleet"]); owned(operator("inner", "widgets"), "Fleet/fleet")];
    let network = samples![custom("Fleet", "cni"), workload("agent", "cilium").owned_by(&["Fleet/cni"]); pool("pool")];
    let ring = samples![
        custom("Widget", "a").owned_by(&["Widget/b"]),
        custom("Widget", "b").owned_by(&["Widget/a"])
    ];
    check(vec![
        (
            all(),
            samples![load_balancer("lb"), custom("Widget", "apart"); database(), pool("pool")],
            "apart lb > db > data > pool |",
        ),
        (all(), samples![elsewhere; database()], "db other > data |"),
        (
            all(),
            samples![Sample::of("Ingress", "web"), load_balancer("lb")],
            "lb web |",
        ),
        (
            all(),
            samples![
                Sample::of("Workload", "queued"),
                Sample::of("ClusterQueue", "queue").finalizers(&["kueue.x-k8s.io/resource-in-use"])
            ],
            "queued > queue |",
        ),
        (all(), installer, "widget > fleet |"),
        (all(), nested, "widget > fleet |"),
        (all(), network, "pool > cni |"),
        (all(), ring, "a b |"),
        (
            all(),
            samples![
                volume("released", "gone", "Delete"),
                volume("retained", "gone", "Retain")
            ],
            "(released) | retained",
        ),
    ]);
}

#[test]
fn what_stays_keeps_what_it_owns_needs_and_runs_on() {
    let on = |node: &str| json!({"nodeName": node});
    let pools = || pool("busy").into_iter().chain(pool("idle"));
    let served = samples![custom("Widget", "widget").protected(), custom("Fleet", "fleet"), pod("inner-0", "Deployment/inner", on("busy-node")); owned(operator("inner", "widgets"), "Fleet/fleet"), pools()];
    let daemon = samples![Sample::of("DaemonSet", "agent").protected(), pod("agent-0", "DaemonSet/agent", on("busy-node")); pool("busy")];
    let runner = samples![Sample::of("Job", "ci"), pod("runner", "Job/ci", on("busy-node")), Sample::of("Workload", "queued").owned_by(&["Job/ci"]); pools()];
    let status = |host: &str| json!({"loadBalancer": {"ingress": [{"hostname": host}]}});
    let api = samples![
        Sample::of("Ingress", "api")
            .with("status", status("elb"))
            .with("spec", json!({"rules": [{"host": "api.example.test"}]})),
        load_balancer("nginx").with("status", status("elb")),
        load_balancer("shop").with("status", status("another"))
    ];
    let mut mounted = database();
    mounted[0] = mounted[0].clone().protected();
    let vendors = load_balancer("addon").labelled("addonmanager.kubernetes.io/mode", "Reconcile");
    check(vec![
        (all(), served, "idle | busy busy-claim fleet widget"),
        (all(), daemon, "busy |"),
        (all(), runner, "idle | busy busy-claim ci queued"),
        (all(), api, "shop | api nginx"),
        (all(), mounted, "| data"),
        (
            all(),
            samples![claim("data"), volume("disk", "data", "Delete").protected()],
            "| data",
        ),
        (
            all(),
            samples![
                Sample::of("Namespace", "home").protected(),
                load_balancer("lb")
            ],
            "| lb",
        ),
        (all(), samples![vendors], "| addon"),
    ]);
}

#[test]
fn data_is_not_lost_by_another_way() {
    let stored = |policy: &str, claim: Sample| {
        let mut disk = volume("disk", "data", policy);
        disk.0.body["spec"]["csi"] = json!({"driver": "driver.longhorn.io"});
        let claim = claim.with("spec", json!({"volumeName": "disk"}));
        samples![claim, disk, custom("Volume", "replicas").within("storage")]
    };
    let mut operated = database();
    operated[0] = operated[0].clone().owned_by(&["Widget/cluster"]);
    operated.push(custom("Widget", "cluster"));
    let local_disk = samples![
        Sample::of("Node", "node"),
        volume("disk", "gone", "Delete").owned_by(&["Node/node"])
    ];
    check(vec![
        (all(), stored("Delete", claim("data")), "data > replicas |"),
        (
            all(),
            stored("Delete", claim("data").protected()),
            "| data replicas",
        ),
        (
            all(),
            stored("Retain", claim("data")),
            "data | disk replicas",
        ),
        (
            json!({"except_namespaces": ["home"]}),
            stored("Delete", claim("data")),
            "| replicas",
        ),
        (
            json!({"data": "keep", "also_delete": ["*"]}),
            operated,
            "| cluster data",
        ),
        (
            all(),
            samples![custom("DatabaseBackup", "nightly")],
            "| nightly",
        ),
        (all(), local_disk, "(disk) |"),
    ]);
}

#[test]
fn what_is_only_near_holds_nothing_back() {
    let reported = samples![
        load_balancer("lb"),
        Sample::of("PolicyReport", "report").owned_by(&["Service/lb"])
    ];
    let namesake = samples![
        local("web").within("argocd"),
        load_balancer("lb").labelled("app.kubernetes.io/instance", "web")
    ];
    let bound = samples![
        local("shop").within("argocd"),
        tracked(Sample::of("Namespace", "home"), "shop"),
        tracked(Sample::of("Ingress", "web"), "shop"),
        tracked(Sample::of("Service", "backend"), "shop"),
        custom("TargetGroupBinding", "binding")
            .labelled("ingress.k8s.aws/stack-name", "web")
            .with("spec", json!({"serviceRef": {"name": "backend"}})),
        Sample::of("Ingress", "other")
    ];
    let network = samples![
        custom("Fleet", "cni"),
        workload("agent", "cilium").owned_by(&["Fleet/cni"]),
        pod("installer-0", "Deployment/installer", json!({"nodeName": "pool-node"}));
        operator("installer", "fleets"), pool("pool")
    ];
    let by_hand = |namespace| {
        samples![
            load_balancer("lb"),
            custom("TargetGroupBinding", "binding").within(namespace)
        ]
    };
    check(vec![
        (json!({}), by_hand("home"), "lb > binding |"),
        (json!({}), by_hand("away"), "binding lb |"),
        (json!({}), reported, "lb |"),
        (json!({"namespaces": ["home"]}), namesake, "lb |"),
        (all(), bound, "other web > shop |"),
        (all(), network, "pool | cni"),
    ]);
}

#[test]
fn the_last_node_under_dns_or_a_webhook_stays() {
    let open = |name: &str| {
        let [pool, claim, node] = pool(name);
        let ready = json!({"conditions": [{"type": "Ready", "status": "True"}]});
        [pool, claim, node.with("status", ready)]
    };
    let dns = || samples![workload("dns", "coredns"), pod("dns-0", "Deployment/dns", json!({"nodeName": "b-node"})); open("a"), open("b")];
    let mut service = Sample::of("Service", "hook");
    for (key, value) in [("name", "policy"), ("namespace", "home")] {
        service
            .0
            .metadata
            .annotations
            .insert(format!("meta.helm.sh/release-{key}"), value.into());
    }
    let webhook = samples![
        Sample::of("ValidatingWebhookConfiguration", "policy").with("webhooks", json!([{"clientConfig": {"service": {"namespace": "home", "name": "hook"}}}])),
        service,
        Sample::of("EndpointSlice", "hook-1").owned_by(&["Service/hook"]).with("endpoints", json!([{"targetRef": {"name": "policy-0"}}])),
        Sample::of("Pod", "policy-0").with("spec", json!({"nodeName": "a-node"}));
        open("a"), open("b")
    ];
    let fixed = open("fixed")[2].clone().finalizers(&[]).owned_by(&[]);
    check(vec![
        (all(), dns(), "a | b b-claim"),
        (all(), samples![fixed; dns()], "a b |"),
        (all(), webhook.clone(), "b | a a-claim"),
    ]);
    assert!(
        entries(derive(all(), webhook).left_behind)[0]
            .remove_with
            .contains("teardown_anchor")
    );
}

#[test]
fn the_line_to_add_has_every_kind_that_holds_something_back() {
    let mut samples = database();
    samples[0] = samples[0].clone().owned_by(&["Widget/monitor"]);
    samples.push(custom("Widget", "monitor"));
    let left = entries(derive(json!({}), samples).left_behind);
    assert_eq!(
        left[0].remove_with,
        "also_delete = [\"widgets.example.com\"]\n"
    );
}

#[test]
fn namespaces_spare_what_is_shared() {
    let shared = || samples![load_balancer("theirs").within("away"), load_balancer("made").owned_by(&["Fleet/fleet"]), custom("Fleet", "fleet"), volume("released", "gone", "Delete"); database(), pool("pool")];
    let narrowed = |key: &str, name: &str| json!({"also_delete": ["*"], key: [name]});
    check(vec![
        (
            narrowed("namespaces", "home"),
            shared(),
            "(released) db > data | made",
        ),
        (
            narrowed("except_namespaces", "away"),
            shared(),
            "(released) db > data | fleet made pool pool-claim",
        ),
        (narrowed("namespaces", "aw*"), shared(), "theirs |"),
        (json!({"namespaces": []}), shared(), "|"),
    ]);
}

#[test]
fn a_manager_goes_last_and_is_detached_where_its_cascade_would_do_harm() {
    let argo = || workload("controller", "argocd");
    let on_the_pool = pod(
        "controller-0",
        "Deployment/controller",
        json!({"nodeName": "pool-node"}),
    );
    let set = Sample::of("ApplicationSet", "set").with("spec", json!({"template": {}}));
    check(vec![
        (
            all(),
            samples![local("shop"), tracked(load_balancer("lb"), "shop")],
            "lb > shop |",
        ),
        (
            all(),
            samples![local("argo"), tracked(argo(), "argo"), local("shop")],
            "shop ~argo |",
        ),
        (
            all(),
            samples![application("spoke", "https://spoke.example.test")],
            "~spoke |",
        ),
        (
            json!({"data": "keep"}),
            samples![local("shop"), tracked(claim("data"), "shop")],
            "~shop | data",
        ),
        (
            all(),
            samples![
                local("root"),
                tracked(application("spoke", "https://spoke.example.test"), "root")
            ],
            "~spoke > root |",
        ),
        (
            all(),
            samples![set, local("shop").owned_by(&["ApplicationSet/set"])],
            "~set > shop |",
        ),
        (
            all(),
            samples![
                local("shop").protected(),
                tracked(load_balancer("lb"), "shop")
            ],
            "| lb shop",
        ),
        (
            all(),
            samples![local("nodes"), tracked(Sample::of("NodePool", "pool"), "nodes"), argo(), on_the_pool; pool("pool").into_iter().skip(1)],
            "~nodes > pool |",
        ),
    ]);
}

#[test]
fn parents_are_paused_before_what_they_apply() {
    let samples = samples![
        local("root"),
        tracked(local("shop"), "root"),
        tracked(load_balancer("lb"), "shop"),
        local("idle")
    ];
    let pauses = derive(all(), samples).pauses;
    let groups = pauses
        .iter()
        .map(|it| names(it.iter().map(|it| &it.object.uid)));
    assert_eq!(join(groups, " > "), "root > shop");
}

#[test]
fn what_cannot_work_is_refused() {
    let circle = samples![custom("Fleet", "fleet"), custom("Widget", "widget"); owned(operator("a", "widgets"), "Fleet/fleet"), owned(operator("b", "fleets"), "Widget/widget")];
    let karpenter = samples![workload("karpenter", "karpenter").with("metadata", json!({"name": "karpenter", "namespace": "home", "labels": {"helm.sh/chart": "karpenter-1.0.0"}})), pod("karpenter-0", "Deployment/karpenter", json!({"nodeName": "pool-node"})); pool("pool")];
    let restored = samples![
        local("shop").within("argocd"),
        tracked(load_balancer("lb"), "shop")
    ];
    let cases = [
        (
            all(),
            circle,
            "Fleet fleet > Widget home/widget > Fleet fleet",
        ),
        (all(), karpenter, "NodePool pool runs the controller"),
        (
            json!({"namespaces": ["home"]}),
            restored,
            "Application argocd/shop would restore Service home/lb",
        ),
    ];
    for (arguments, samples, expected) in cases {
        let refusal = derive(arguments, samples).refusal.unwrap().to_string();
        assert!(refusal.contains(expected), "{refusal}");
    }
}

#[test]
fn a_kind_that_cannot_be_listed_is_not_empty() {
    let world = World::of([]).forbidding("Widget").forbidding("Fleet");
    let error = world
        .survey(
            &CleanRules::for_tests(all()).into_step(),
            &History::default(),
        )
        .err()
        .unwrap();
    assert!(
        error
            .to_string()
            .contains("fleets.example.com, widgets.example.com"),
        "{error}"
    );
}

#[test]
fn what_an_owner_that_stays_would_make_again_stays_too() {
    let made = custom("Widget", "made").owned_by(&["Fleet/fleet"]);
    let samples = samples![custom("Widget", "precious").protected(), custom("Fleet", "fleet"), made; owned(operator("inner", "widgets"), "Fleet/fleet")];
    check(vec![(all(), samples, "| fleet made precious")]);
}
