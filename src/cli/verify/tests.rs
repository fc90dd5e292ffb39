use serde_json::{Value, json};

use super::inventory::{self, Inventory};
use super::judge::{self, Certainty, ClusterResult, Question};
use super::script;
use crate::catalog::clouds::{self, CloudName};
use crate::model::cloud::{CloudFacts, SeenVolume};

const VOLUME: &str = "pvc-00000000-0000-0000-0000-000000000001";

fn facts() -> CloudFacts {
    let facts = json!({"cloud": "aws", "cluster_name": "dev", "account": "1", "region": "r", "network": "vpc-1", "created_at": "2030-01-01T00:00:00Z"});
    serde_json::from_value(facts).unwrap()
}

/// Every list is empty but those that `replies` has, by the name of their call.
fn judged(facts: CloudFacts, replies: &Value) -> ClusterResult {
    let (cloud, question) = (
        clouds::cloud(CloudName::Aws).unwrap(),
        Question {
            uid: None,
            facts,
            things: &[],
            unproven_places: Vec::new(),
        },
    );
    let list = |kind: &'static clouds::ResourceType| {
        let call = |words: &[String]| match &replies[&words[1]] {
            _ if words[1] == "describe-tags" => {
                let listed = replies[&kind.list[1]].as_array().into_iter().flatten();
                let (ask, id) = (kind.ask_tags.as_ref().unwrap(), kind.id.as_ref().unwrap());
                let key = &ask.id.as_ref().unwrap()[1..];
                let tags = listed.map(|it| json!({key: it.pointer(id), "Tags": it["Tags"]}));
                Ok(json!({&ask.items: Vec::from_iter(tags)}))
            }
            Value::Null => Ok(json!({&kind.items[0]: []})),
            Value::String(error) => Err(error.clone()),
            list => Ok(json!({&kind.items[0]: list})),
        };
        (
            &*kind.r#type,
            inventory::list(kind, &question.placeholders(), &call),
        )
    };
    let inventory: Inventory = Ok(cloud
        .live
        .iter()
        .chain(&cloud.resources)
        .map(list)
        .collect());
    judge::judge(cloud, &question, &inventory)
}

fn tagged(mut item: Value, tags: &str) -> Value {
    let tag = |it: &str| {
        it.split_once('=')
            .map(|(key, value)| json!({"Key": key, "Value": value}))
    };
    item["Tags"] = tags.split(' ').filter_map(tag).collect();
    item
}

#[test]
fn only_a_controllers_mark_of_this_very_cluster_counts() {
    use Certainty::*;
    let own = "elbv2.k8s.aws/cluster=dev ingress.k8s.aws/stack=a/b";
    for (tags, vpc, knows_vpc, expected) in [
        (own, "vpc-1", true, Some(Proven)),
        (
            &own.replace("a/b", "earlier/b"),
            "vpc-1",
            true,
            Some(Likely),
        ),
        (
            &own.replace("ingress.", "service."),
            "vpc-1",
            true,
            Some(Likely),
        ),
        (own, "vpc-1", false, Some(Likely)),
        (own, "vpc-2", true, None),
        (
            "elbv2.k8s.aws/cluster=dev2 ingress.k8s.aws/stack=a/b",
            "vpc-1",
            true,
            None,
        ),
        (
            "kubernetes.io/cluster/dev=owned karpenter.sh/discovery=dev",
            "vpc-1",
            true,
            None,
        ),
        (
            &format!("{own} kubernetes.io/cluster/dev=shared"),
            "vpc-1",
            true,
            None,
        ),
    ] {
        let group = tagged(
            json!({"GroupId": "sg-1", "GroupName": "a", "VpcId": vpc}),
            tags,
        );
        let facts = CloudFacts {
            network: facts().network.filter(|_| knows_vpc),
            references: ["arn:1".into()].into(),
            ..facts()
        };
        let targets = tagged(json!({"TargetGroupArn": "arn:1", "VpcId": "vpc-1"}), own);
        let replies =
            json!({"describe-security-groups": [group], "describe-target-groups": [targets]});
        let result = judged(facts, &replies);
        assert_eq!(
            result.findings.get(1).map(|it| it.certainty),
            expected,
            "{tags} {vpc}"
        );
        assert_eq!(
            script::of(&[result], false).contains("delete-security-group"),
            expected == Some(Proven)
        );
    }
}

#[test]
fn data_goes_only_if_it_was_meant_to_and_that_is_asked_for() {
    for (is_kept, state, asked, is_deleted) in [
        (Some(false), "available", true, true),
        (Some(false), "available", false, false),
        (Some(false), "in-use", true, false),
        (Some(true), "available", true, false),
        (None, "available", true, false),
    ] {
        let volume =
            json!({"VolumeId": "vol-1", "State": state, "CreateTime": "2030-02-01T00:00:00+00:00"});
        let volume = tagged(
            volume,
            &format!("kubernetes.io/cluster/dev=owned CSIVolumeName={VOLUME}"),
        );
        let seen = is_kept.map(|is_kept| SeenVolume {
            name: VOLUME.into(),
            handle: "vol-1".into(),
            is_kept,
        });
        let result = judged(
            CloudFacts {
                volumes: seen.into_iter().collect(),
                ..facts()
            },
            &json!({"describe-volumes": [volume]}),
        );
        assert_eq!(
            (result.findings.len(), result.is_clean()),
            (1, is_kept == Some(true))
        );
        assert_eq!(
            script::of(&[result], asked).contains("delete-volume"),
            is_deleted
        );
    }
}

#[test]
fn an_earlier_or_live_cluster_or_a_missing_answer_is_never_claimed_or_clean() {
    let template = |id: &str, time: &str| {
        let it = json!({"LaunchTemplateId": id, "LaunchTemplateName": "karpenter.k8s.aws/1", "CreateTime": time});
        tagged(it, "kubernetes.io/cluster/dev=owned")
    };
    let hostile = template("lt-2\nrm -rf /", "2030-02-01T00:00:00Z");
    let mut replies =
        json!({"describe-launch-templates": [template("lt-1", "2029-01-01T00:00:00Z"), hostile]});
    let result = judged(facts(), &replies);
    assert_eq!(result.findings.len(), 1);
    assert!(
        script::of(&[result], true)
            .lines()
            .all(|it| !it.contains("lt-") && !it.contains("rm -rf") || it.starts_with('#'))
    );

    for answer in [json!(["dev"]), json!("denied")] {
        replies["list-clusters"] = answer;
        let result = judged(facts(), &replies);
        assert!(result.findings.is_empty() && !result.is_clean());
    }
    assert!(!judged(facts(), &json!({"describe-volumes": "throttled"})).is_clean());
    assert!(!judged(facts(), &json!({"describe-volumes": {}})).is_clean());
    assert!(judged(facts(), &json!({})).is_clean());
}

#[test]
fn a_name_proves_only_what_was_made_while_the_cluster_lived() {
    use Certainty::*;
    for (created, expected) in [
        ("2029-12-31T00:00:00Z", None),
        ("2030-01-02T00:00:00Z", Some(Proven)),
        ("2030-03-01T00:00:00Z", Some(Likely)),
        ("unknown", Some(Likely)),
    ] {
        let tags = format!(
            "cluster.k8s.amazonaws.com/name=dev node.k8s.amazonaws.com/createdAt={created}"
        );
        let tags = &tagged(json!({}), &tags)["Tags"];
        let interface = json!({"NetworkInterfaceId": "eni-1", "VpcId": "vpc-1", "Description": "aws-K8S-i-1", "TagSet": tags});
        let facts = CloudFacts {
            seen_at: "2030-02-01T00:00:00Z".parse().ok(),
            ..facts()
        };
        let result = judged(facts, &json!({"describe-network-interfaces": [interface]}));
        assert_eq!(
            result.findings.first().map(|it| it.certainty),
            expected,
            "{created}"
        );
    }
}

#[test]
fn a_recorded_node_that_runs_or_a_partial_record_is_not_clean() {
    let replies = json!({"describe-instances": [{"Instances": [{"InstanceId": "i-1"}]}]});
    assert!(judged(facts(), &replies).is_clean());
    let with_node = CloudFacts {
        instances: ["i-1".into()].into(),
        ..facts()
    };
    assert!(
        judged(with_node, &replies)
            .not_searched
            .unwrap()
            .contains("i-1")
    );
    let partial = CloudFacts {
        is_partial: true,
        ..facts()
    };
    assert!(!judged(partial, &replies).is_clean());
}
