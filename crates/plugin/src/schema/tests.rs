#![expect(dead_code, reason = "the structs are only described")]

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Block;

/// A resource.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Resource {
    /// Wrapped over
    /// two lines.
    name: String,
    #[schemars(extend("x-required" = true, "x-sensitive" = true))]
    token: Option<String>,
    #[schemars(extend("x-computed" = true))]
    id: Option<String>,
    #[serde(flatten)]
    common: Common,
    /// Anything.
    holds: Option<serde_json::Value>,
    mode: Option<Mode>,
    either: Option<Either>,
    #[schemars(extend("type" = ["string", "object"]))]
    patch: Option<serde_json::Value>,
    #[schemars(length(max = 2))]
    step: Vec<Step>,
    /// How to log in.
    exec: Option<Exec>,
}

#[derive(Deserialize, JsonSchema)]
struct Common {
    #[serde(default)]
    enabled: bool,
    retries: Option<u32>,
}

/// How hard to try.
#[derive(Deserialize, JsonSchema)]
enum Mode {
    /// Waits.
    Gentle,
    Firm,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum Either {
    Text(String),
    Fields(Common),
}

/// One step.
#[derive(Deserialize, JsonSchema)]
struct Step {
    kinds: Option<Vec<String>>,
    #[schemars(length(min = 1))]
    exec: Option<Vec<Exec>>,
}

#[derive(Deserialize, JsonSchema)]
struct Exec {
    env: Option<BTreeMap<String, String>>,
}

#[test]
fn a_struct_becomes_a_documented_block() {
    let block = Block::of::<Resource>();
    assert_eq!(block.description(), "A resource.");
    let expected = r#"## Schema

### Required

- `name` (String) Wrapped over two lines.
- `token` (String, Sensitive)

### Optional

- `enabled` (Boolean)
- `retries` (Number)
- `holds` (Dynamic) Anything.
- `mode` (String) How hard to try.
- `either` (String)
- `patch` (String)
- `step` (Block List, Max: 2) One step. (see [below for nested schema](#nestedblock--step))
- `exec` (Block) How to log in. (see [below for nested schema](#nestedblock--exec))

### Read-Only

- `id` (String)

<a id="nestedblock--step"></a>

### Nested Schema for `step`

Required:

- `exec` (Block List, Min: 1) (see [below for nested schema](#nestedblock--step--exec))

Optional:

- `kinds` (List of String)

<a id="nestedblock--step--exec"></a>

### Nested Schema for `step.exec`

Optional:

- `env` (Map of String)

<a id="nestedblock--exec"></a>

### Nested Schema for `exec`

Optional:

- `env` (Map of String)
"#;
    assert_eq!(block.markdown(), expected);
}

#[test]
fn merging_appends() {
    let merged = Block::of::<Exec>().merge(Block::of::<Common>());
    let names: Vec<_> = merged.fields.iter().map(|field| &field.name).collect();
    assert_eq!(names, ["env", "enabled", "retries"]);
}

#[test]
#[should_panic(expected = "`env` is declared twice")]
fn merging_refuses_a_clash() {
    let _ = Block::of::<Exec>().merge(Block::of::<Exec>());
}

#[derive(JsonSchema)]
struct Holder<T> {
    held: T,
}

#[test]
#[should_panic(expected = "`held` repeats")]
fn a_repeated_block_cannot_be_dynamic() {
    Block::of::<Holder<Vec<Holder<serde_json::Value>>>>();
}

#[test]
#[should_panic(expected = "`held` has no Terraform type")]
fn a_map_of_anything_is_not_taken_for_a_block() {
    Block::of::<Holder<BTreeMap<String, serde_json::Value>>>();
}
