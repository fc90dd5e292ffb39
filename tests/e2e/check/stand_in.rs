//! Stacks of cloud resources, with no cloud provider.
//!
//! The CLI sees `helm_release.a` as `terraform_data.helm_release--a`, so the graph and the JSON are
//! its own. In the JSON the names are changed back, and `input` takes the place of the attributes.

use super::{edits, plan_json, state_json};
use crate::support::*;

const TYPES: &[&str] = &[
    "aws_eks_access_entry",
    "aws_eks_cluster",
    "aws_eks_node_group",
    "aws_eks_pod_identity_association",
    "aws_iam_role_policy_attachment",
    "aws_route",
    "aws_route_table_association",
    "azurerm_kubernetes_cluster",
    "azurerm_kubernetes_cluster_node_pool",
    "google_container_cluster",
    "google_container_node_pool",
    "helm_release",
    "kubernetes_config_map_v1",
    "kubernetes_manifest",
    "oci_containerengine_cluster",
    "oci_containerengine_node_pool",
    "teardown_anchor",
    "teardown_helm_wait_guard",
];

pub struct StandIns(pub Stack);

impl StandIns {
    /// Takes each module's folder and source.
    pub fn new(cli: Cli, modules: &[(&str, &str)]) -> Result<Self> {
        let stack = Stack::new(cli, BINARY)?;
        for (folder, hcl) in modules {
            stack.file(&format!("./{folder}/main.tf"), &disguise(hcl))?;
        }
        stack.init().succeeds()?;
        Ok(Self(stack))
    }

    pub fn plan(&self) -> Result<String> {
        reveal(plan_json(&self.0)?)
    }

    /// Applies, and shows the state.
    pub fn apply(&self) -> Result<String> {
        self.0.apply().succeeds()?;
        reveal(state_json(&self.0)?)
    }

    pub fn edit(&self, printed: &str) -> Result<()> {
        edits::apply(self.0.folder(), &disguise(printed))
    }
}

fn disguise(hcl: &str) -> String {
    TYPES.iter().fold(hcl.to_owned(), |hcl, kind| {
        hcl.replace(&format!("{kind}."), &format!("terraform_data.{kind}--"))
            .replace(
                &format!("\"{kind}\" \""),
                &format!("\"terraform_data\" \"{kind}--"),
            )
    })
}

fn reveal(json: String) -> Result<String> {
    let json = TYPES.iter().fold(json, |json, kind| {
        json.replace(&format!("terraform_data.{kind}--"), &format!("{kind}."))
    });
    let mut document = serde_json::from_str(&json)?;
    lift_inputs(&mut document);
    Ok(document.to_string())
}

fn lift_inputs(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(lift_inputs),
        Value::Object(fields) => {
            for (name, field) in fields {
                if name.ends_with("values") && field["input"].is_object() {
                    *field = field["input"].take();
                }
                lift_inputs(field);
            }
        }
        _ => {}
    }
}
