//! Kueue's webhooks. They hold back what names a queue (`Default` in `jobs/*/*_webhook.go`), and
//! allow everything: what matters to a teardown is that they must answer.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{GATE, MANAGED, QUEUE_LABEL};
use crate::{Object, View, admission};

const PARENT: &str = "kueue.x-k8s.io/pod-suspending-parent";

pub fn inject_bundle(view: &View, bundle: &str) -> Result<()> {
    for kind in ["mutating", "validating"] {
        let kind = format!("{kind}webhookconfigurations.admissionregistration.k8s.io");
        let mut configuration = view.get(&kind, "kueue")?.context("no webhooks yet")?;
        for webhook in configuration["webhooks"]
            .as_array_mut()
            .into_iter()
            .flatten()
        {
            webhook["clientConfig"]["caBundle"] = json!(bundle);
        }
        view.patch(
            &kind,
            "kueue",
            &json!({ "webhooks": configuration["webhooks"] }),
        )?;
    }
    Ok(())
}

pub fn review(path: &str, review: Value) -> Value {
    let object = review["request"]["object"].clone();
    let mut answer = admission(|_| None)(path, review);
    if path.starts_with("/mutate") && !object.text(QUEUE_LABEL).is_empty() {
        let object = held_back(object);
        let patch = ["metadata", "spec"].map(
            |field| json!({ "op": "replace", "path": format!("/{field}"), "value": object[field] }),
        );
        answer["response"]["patchType"] = json!("JSONPatch");
        answer["response"]["patch"] = json!(BASE64_STANDARD.encode(json!(patch).to_string()));
    }
    answer
}

fn held_back(mut object: Value) -> Value {
    match object.text("/kind").to_lowercase().as_str() {
        "job" => object["spec"]["suspend"] = json!(true),
        "pod" => {
            object["metadata"]["labels"][MANAGED] = json!("true");
            push(
                &mut object["spec"]["schedulingGates"],
                json!({ "name": GATE }),
            );
            if object["metadata"]["annotations"].get(PARENT).is_none() {
                push(&mut object["metadata"]["finalizers"], json!(MANAGED));
            }
        }
        parent => {
            let queue = json!(object.text(QUEUE_LABEL));
            let template = &mut object["spec"]["template"]["metadata"];
            template["labels"]["kueue.x-k8s.io/queue-name"] = queue;
            template["annotations"][PARENT] = json!(parent);
        }
    }
    object
}

fn push(list: &mut Value, item: Value) {
    *list = list.items("").iter().cloned().chain([item]).collect();
}
