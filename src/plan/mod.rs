//! Steps, selectors, policy, the finalizer catalog, recipes and the report: plain data and rules,
//! with no I/O.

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
                $crate::plan::text::check_argument(&text).map_err(serde::de::Error::custom)?;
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

pub(crate) mod admission;
pub mod arguments;
pub mod builtin;
pub mod catalog;
pub(crate) mod cleaning;
pub mod compile;
pub mod document;
pub mod duration;
pub(crate) mod extras;
pub mod fields;
pub(crate) mod installation;
pub(crate) mod json_size;
pub(crate) mod keep;
pub(crate) mod keys;
pub mod kinds;
pub mod labels;
pub(crate) mod left_behind;
pub mod names;
pub mod object;
pub mod policy;
pub mod problem;
pub(crate) mod rbac;
pub mod recipes;
pub mod report;
pub(crate) mod retry;
pub mod selection;
mod size;
pub mod step;
pub mod text;
pub mod words;
pub(crate) mod yaml;

/// The settings of every property test, so that a run can be repeated.
#[cfg(test)]
pub(crate) fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..Default::default()
    }
}
