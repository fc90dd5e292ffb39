//! Kubernetes' own vocabulary, as users write it: kinds, names, selectors, field paths and durations.

/// Makes a type that parses from a string usable as an argument, in HCL and in YAML.
macro_rules! text_argument {
    ($type:ty) => {
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                let text = match serde_json::Value::deserialize(input)? {
                    serde_json::Value::String(text) => text,
                    serde_json::Value::Number(number) => number.to_string(),
                    serde_json::Value::Null => {
                        return Err(serde::de::Error::custom("must not be null"));
                    }
                    _ => return Err(serde::de::Error::custom("must be a string")),
                };
                teardown_support::text::check_argument(&text).map_err(serde::de::Error::custom)?;
                text.parse().map_err(serde::de::Error::custom)
            }
        }

        impl schemars::JsonSchema for $type {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": "string" })
            }
        }
    };
}

pub mod builtin;
pub mod duration;
pub mod fields;
pub mod kind;
pub mod labels;
pub mod names;
pub mod served;

pub use builtin::{Builtin, is_builtin_group, rbac_kind};
pub use duration::{Limit, Span};
pub use fields::{Comparison, FieldFilter, FieldPath, Operator};
pub use kind::{Kind, qualified};
pub use labels::{LabelSelector, Requirement, Test};
pub use names::{
    Glob, Name, NameSet, NamespacedName, any_matches, namespace_flaw, reads_as_itself,
};
pub use served::{KindError, KindPattern, Served, group_of};
