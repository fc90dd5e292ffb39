//! What unknown kinds count as, and what is foreseen of the rest of the destroy.

use super::*;
use crate::config::OnFailure;
use crate::model::object::FieldManager;
use crate::rules::hazard::{Danger, DataLoss};

fn keep(also_delete: &[&str]) -> Value {
    json!({"data": "keep", "also_delete": also_delete})
}

fn terraforms(mut sample: Sample) -> Sample {
    let manager = FieldManager {
        manager: "HashiCorp".into(),
        ..FieldManager::default()
    };
    sample.0.metadata.managed_fields.push(manager);
    sample
}

fn bound(policy: &str) -> Vec<Sample> {
    samples![
        claim("data").with("spec", json!({"volumeName": "disk"})),
        volume("disk", "data", policy)
    ]
}

#[test]
fn an_unknown_object_counts_by_its_finalizer_its_name_and_its_status() {
    let under_a_job = |child: Sample| {
        samples![
            Sample::of("Job", "job"),
            Sample::of("Workload", "queued").owned_by(&["Job/job"]),
            child.owned_by(&["Workload/queued"])
        ]
    };
    let showing =
        |id: &str| Sample::of("Widget", "child").with("status", json!({"at": [{"id": id}]}));
    let harmless = Sample::of("Widget", "child").finalizers(&["kueue.x-k8s.io/managed"]);
    let of_a_backup = samples![
        Sample::of("Backup", "backup"),
        Sample::of("Job", "job"),
        claim("copy").owned_by(&["Backup/backup", "Job/job"])
    ];
    check(vec![
        (json!({}), under_a_job(showing("10.0.0.1")), "job |"),
        (json!({}), under_a_job(harmless), "job |"),
        (
            json!({}),
            under_a_job(showing("arn:aws:s3:::orders")),
            "| job queued",
        ),
        (
            json!({}),
            under_a_job(Sample::of("DatabaseBackup", "child")),
            "| job queued",
        ),
        (
            json!({}),
            under_a_job(custom("Widget", "child")),
            "| child job queued",
        ),
        (all(), of_a_backup, "| backup copy job"),
    ]);
}

#[test]
fn under_keep_only_its_name_covers_a_kind_that_may_hold_data() {
    let widget = || samples![custom("Widget", "widget")];
    let operated = || {
        let mut all = samples![custom("Widget", "widget"), Sample::of("StatefulSet", "db").owned_by(&["Widget/widget"]); bound("Delete")];
        all.push(pod("db-0", "StatefulSet/db", mounting("data")));
        all
    };
    let owning = || {
        samples![
            custom("Widget", "widget"),
            claim("data").owned_by(&["Widget/widget"]),
            volume("disk", "data", "Delete")
        ]
    };
    check(vec![
        (keep(&["*"]), widget(), "| widget"),
        (keep(&["*.example.com"]), widget(), "| widget"),
        (keep(&["widgets"]), widget(), "widget |"),
        (keep(&["*"]), operated(), "| data widget"),
        (keep(&["widgets"]), operated(), "widget | data"),
        (keep(&["widgets"]), owning(), "widget | disk"),
        (keep(&["statefulsets"]), database(), "| data"),
    ]);
    assert_eq!(
        entries(derive(keep(&[]), widget()).left_behind)[0].remove_with,
        ""
    );
}

#[test]
fn under_keep_each_bound_volume_is_retained() {
    let retained = |arguments, samples: Vec<Sample>| {
        names(derive(arguments, samples).retains.iter().map(|it| &it.uid))
    };
    assert_eq!(retained(keep(&[]), bound("Delete")), "disk");
    assert_eq!(retained(keep(&[]), bound("Retain")), "");
    assert_eq!(
        retained(keep(&[]), samples![volume("released", "gone", "Delete")]),
        ""
    );
    assert_eq!(
        retained(
            json!({"data": "keep", "namespaces": ["away"]}),
            bound("Delete")
        ),
        ""
    );
    assert_eq!(retained(json!({}), bound("Delete")), "");
}

#[test]
fn a_topic_is_data_only_if_its_kafka_is_here() {
    let topic = || Sample::of("KafkaTopic", "topic").finalizers(&["strimzi.io/topic-operator"]);
    let of = |cluster| topic().labelled("strimzi.io/cluster", cluster);
    check(vec![
        (
            json!({}),
            samples![of("bus"), Sample::of("Kafka", "bus")],
            "topic |",
        ),
        (
            json!({}),
            samples![of("company"), Sample::of("Kafka", "bus")],
            "| topic",
        ),
        (json!({}), samples![topic()], "| topic"),
    ]);
}

#[test]
fn what_blocks_a_delete_goes_first_unless_it_must_stay() {
    let route = |parent: &str| {
        Sample::of("HTTPRoute", "route").with("spec", json!({"parentRefs": [{"name": parent}]}))
    };
    let gateway = || Sample::of("Gateway", "edge");
    let of_its_class = samples![
        gateway(),
        Sample::of("Fleet", "class"),
        load_balancer("proxy")
            .owned_by(&["Fleet/class"])
            .labelled("gateway.envoyproxy.io/owning-gateway-name", "edge")
    ];
    let on = |name: &str, node: &str| {
        Sample::of("Pod", name)
            .labelled("app", "web")
            .with("spec", json!({"nodeName": node}))
    };
    let budget = |app: &str| {
        Sample::of("PodDisruptionBudget", "budget")
            .with("spec", json!({"selector": {"matchLabels": {"app": app}}}))
    };
    let mut undisturbed = on("batch", "pool-node");
    undisturbed.0.body["metadata"]["annotations"] = json!({"karpenter.sh/do-not-disrupt": "true"});
    let fixed = || Sample::of("Node", "fixed");
    check(vec![
        (
            json!({}),
            samples![gateway(), route("edge")],
            "route > edge |",
        ),
        (json!({}), samples![gateway(), route("mesh")], "edge |"),
        (
            json!({}),
            samples![gateway(), route("edge").protected()],
            "| edge",
        ),
        (json!({}), of_its_class, "edge |"),
        (
            json!({}),
            samples![budget("web"), on("web", "pool-node"); pool("pool")],
            "budget > pool |",
        ),
        (
            json!({}),
            samples![budget("other"), on("web", "pool-node"); pool("pool")],
            "pool |",
        ),
        (
            json!({}),
            samples![budget("web"), on("web", "pool-node"), on("kept", "fixed").protected(), fixed(); pool("pool")],
            "pool |",
        ),
        (
            json!({}),
            samples![undisturbed; pool("pool")],
            "batch > pool |",
        ),
        (
            json!({}),
            samples![budget("web"), on("web", "fixed"), fixed()],
            "budget |",
        ),
        (
            json!({}),
            samples![terraforms(budget("web")), on("web", "fixed"), fixed()],
            "|",
        ),
        (
            json!({"namespaces": ["home"]}),
            samples![budget("web"), on("web", "fixed"), fixed()],
            "|",
        ),
    ]);
}

#[test]
fn a_share_is_unmounted_before_its_server_goes() {
    let served_at = |server: &str| {
        let mut share = volume("share", "home", "Retain");
        share.0.body["spec"]["nfs"] = json!({"server": server});
        samples![
            Sample::of("Deployment", "wiki"),
            pod("wiki-0", "Deployment/wiki", mounting("home")),
            claim("home").with("spec", json!({"volumeName": "share"})),
            share,
            Sample::of("Service", "nfs").with("spec", json!({"clusterIP": "10.0.0.7"})),
            Sample::of("EndpointSlice", "nfs-1").owned_by(&["Service/nfs"]).with("endpoints", json!([{"targetRef": {"name": "db-0"}}]));
            database()
        ]
    };
    check(vec![
        (
            json!({}),
            served_at("10.0.0.7"),
            "wiki > home > db > data | share",
        ),
        (
            json!({}),
            served_at("nfs.home.svc.cluster.local"),
            "wiki > home > db > data | share",
        ),
        (
            json!({}),
            served_at("10.9.9.9"),
            "db wiki > data home | share",
        ),
    ]);
}

#[test]
fn the_line_is_the_narrowest_that_works() {
    let namespace = || terraforms(Sample::of("Namespace", "home"));
    let in_it = || samples![namespace(), custom("Widget", "widget"); operator("zork", "widgets")];
    let nested = samples![
        custom("Fleet", "fleet"),
        custom("Widget", "widget").owned_by(&["Fleet/fleet"]),
        load_balancer("lb").owned_by(&["Widget/widget"])
    ];
    let protected =
        samples![namespace(), custom("Widget", "widget").protected(); operator("zork", "widgets")];
    for (arguments, samples, line, needs_consent) in [
        (
            json!({}),
            samples![custom("Widget", "widget"); operator("zork", "widgets")],
            "",
            false,
        ),
        (
            json!({}),
            samples![custom("Fleet", "fleet"); in_it()],
            "widgets.example.com",
            false,
        ),
        (
            json!({"also_delete": ["pods"]}),
            in_it(),
            "pods widgets.example.com",
            false,
        ),
        (
            json!({}),
            nested,
            "fleets.example.com widgets.example.com",
            false,
        ),
        (all(), in_it(), "", false),
        (json!({}), protected, "", true),
        (keep(&[]), in_it(), "", true),
    ] {
        let forecast = derive(arguments.clone(), samples).forecast;
        let found = (
            join(&forecast.also_delete, " "),
            forecast.needs_consent(OnFailure::Fail),
        );
        assert_eq!(
            found,
            (line.into(), needs_consent),
            "{arguments} {:?}",
            forecast.hazards
        );
    }
}

#[test]
fn data_on_the_nodes_or_in_a_storage_system_that_goes_is_lost() {
    let stored = |source: &str, value: Value| {
        let mut all = bound("Delete");
        all[1].0.body["spec"][source] = value;
        all
    };
    let longhorn = || stored("csi", json!({"driver": "driver.longhorn.io"}));
    let machine = || Sample::of("Node", "node").with("spec", json!({"providerID": "aws:///a/i-1"}));
    let ebs = || stored("csi", json!({"driver": "ebs.csi.aws.com"}));
    let analytics = |spec| {
        let database =
            Sample::of("ClickHouseInstallation", "logs").finalizers(&["example.com/drop"]);
        let mut all = ebs();
        all[0] = all[0]
            .clone()
            .labelled("clickhouse.altinity.com/chi", "logs");
        samples![terraforms(database.with("spec", spec)); all]
    };
    let replicas = || Sample::of("Volume", "replicas");
    let locked = samples![
        terraforms(claim("data")),
        volume("disk", "data", "Delete").protected()
    ];
    for (samples, expected) in [
        (samples![machine(); ebs()], ""),
        (
            samples![machine(); stored("local", json!({"path": "/mnt"}))],
            "nodes",
        ),
        (
            samples![Sample::of("Node", "node"); stored("local", json!({"path": "/mnt"}))],
            "",
        ),
        (samples![machine(), replicas(); longhorn()], "nodes"),
        (samples![terraforms(replicas()); longhorn()], "storage"),
        (locked, "deleted"),
        (
            samples![machine(), terraforms(Sample::of("Widget", "disk").with_uid("namesake")); ebs()],
            "",
        ),
        (analytics(json!({})), "deleted deleted"),
        (
            analytics(json!({"defaults": {"storageManagement": {"reclaimPolicy": "Retain"}}})),
            "",
        ),
    ] {
        let hazards = derive(keep(&[]), samples).forecast.hazards;
        let losses = hazards.iter().map(|it| match it.danger {
            Danger::LosesData(DataLoss::OnTheNodes) => "nodes",
            Danger::LosesData(DataLoss::StorageDeleted(_)) => "storage",
            Danger::LosesData(DataLoss::Deleted(_)) => "deleted",
            _ => "other",
        });
        assert_eq!(join(losses, " "), expected);
    }
}
