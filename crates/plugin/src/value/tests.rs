use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value as Json, json};

use super::error::{MAX_DEPTH, Problem};
use super::*;
use crate::Diagnostic;

fn object<const N: usize>(attributes: [(&str, Value); N]) -> Value {
    Value::Object(
        attributes
            .map(|(name, value)| (name.to_owned(), value))
            .into(),
    )
}

fn dynamic(ty: Type, value: Value) -> Value {
    Value::Dynamic(Dynamic { ty, value }.into())
}

fn ty(notation: Json) -> Type {
    Type::from_json(&notation, 0).unwrap()
}

/// The JSON that the CLI would store.
fn stored(value: &Value) -> String {
    match value {
        Value::Null => "null".to_owned(),
        Value::Unknown(_) => unreachable!("a state holds no unknowns"),
        Value::Bool(flag) => flag.to_string(),
        Value::Number(Number::Integer(integer)) => integer.to_string(),
        Value::Number(Number::Float(float)) => float.to_string(),
        Value::Number(Number::Decimal(text)) => text.clone(),
        Value::String(text) => json!(text).to_string(),
        Value::List(items) => format!(
            "[{}]",
            items.iter().map(stored).collect::<Vec<_>>().join(",")
        ),
        Value::Map(entries) | Value::Object(entries) => {
            let entries = entries
                .iter()
                .map(|(key, item)| format!("{}:{}", json!(key), stored(item)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(","))
        }
        Value::Dynamic(inner) => format!(
            r#"{{"value":{},"type":{}}}"#,
            stored(&inner.value),
            inner.ty.to_json()
        ),
    }
}

const TEXT: &str = r#"[a-c0-9é"\\\n-]{0,6}"#;

/// A value with its type. Only values `in_flight`, as opposed to stored, hold unknowns and floats.
fn typed_value(in_flight: bool) -> impl Strategy<Value = (Type, Value)> {
    let number = |number| (Type::Number, Value::Number(number));
    let storable = prop_oneof![
        Just((Type::Dynamic, Value::Null)),
        Just((Type::String, Value::Null)),
        any::<bool>().prop_map(|flag| (Type::Bool, flag.into())),
        TEXT.prop_map(|text| (Type::String, text.into())),
        any::<i64>().prop_map(Number::Integer).prop_map(number),
        r"-?[1-9][0-9]{0,40}\.[0-9]{1,40}"
            .prop_map(Number::Decimal)
            .prop_map(number),
    ];
    let leaf = prop_oneof![
        6 => storable,
        u32::from(in_flight) => any::<f64>().prop_map(Number::Float).prop_map(number),
        u32::from(in_flight) => any::<Option<Vec<u8>>>().prop_map(|bytes| (Type::String, Value::Unknown(Refinements(bytes)))),
    ];
    leaf.prop_recursive(4, 24, 3, |inner| {
        prop_oneof![
            inner
                .clone()
                .prop_map(|(ty, value)| (Type::Dynamic, dynamic(ty, value))),
            (inner.clone(), 0..3_usize)
                .prop_map(|((ty, value), n)| (Type::List(ty.into()), Value::List(vec![value; n]))),
            inner
                .clone()
                .prop_map(|(ty, value)| (Type::Set(ty.into()), Value::List(vec![value]))),
            (inner.clone(), TEXT).prop_map(|((ty, value), key)| (
                Type::Map(ty.into()),
                Value::Map([(key, value)].into())
            )),
            vec(inner.clone(), 0..4).prop_map(|items| {
                let (types, values) = items.into_iter().unzip();
                (Type::Tuple(types), Value::List(values))
            }),
            btree_map(TEXT, inner, 0..4).prop_map(|entries| {
                let (types, values) = entries
                    .into_iter()
                    .map(|(name, (ty, value))| ((name.clone(), ty), (name, value)))
                    .unzip();
                (Type::Object(types), Value::Object(values))
            }),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn msgpack_round_trips((ty, value) in typed_value(true)) {
        let bytes = msgpack::encode(&value, &ty).unwrap();
        prop_assert_eq!(msgpack::decode(&bytes, &ty), Ok(value));
    }

    #[test]
    fn stored_json_reads_back((ty, value) in typed_value(false)) {
        prop_assert_eq!(json::decode(stored(&value).as_bytes(), &ty), Ok(value));
    }

    #[test]
    fn truncated_msgpack_is_refused((ty, value) in typed_value(true), cut: prop::sample::Index) {
        let bytes = msgpack::encode(&value, &ty).unwrap();
        prop_assert!(msgpack::decode(&bytes[..cut.index(bytes.len())], &ty).is_err());
    }

    #[test]
    fn garbage_is_refused_or_well_typed(
        (ty, value) in typed_value(false),
        damage in vec(any::<(prop::sample::Index, u8)>(), 1..4),
    ) {
        for mut bytes in [msgpack::encode(&value, &ty).unwrap(), stored(&value).into_bytes()] {
            for (place, byte) in &damage {
                *place.get_mut(&mut bytes) = *byte;
            }
            for decoded in [msgpack::decode(&bytes, &ty), json::decode(&bytes, &ty)].iter().flatten() {
                prop_assert!(msgpack::encode(decoded, &ty).is_ok());
            }
        }
    }
}

#[test]
fn msgpack_matches_the_wire_format() {
    let refined = Value::Unknown(Refinements(Some(vec![0x81, 1, 0xc2])));
    let huge = Value::Number(Number::Decimal("1e400".into()));
    for (ty, value, bytes) in [
        (Type::String, Value::UNKNOWN, &b"\xd4\0\0"[..]),
        (Type::String, refined, b"\xc7\x03\x0c\x81\x01\xc2"),
        (Type::Number, huge, b"\xa51e400"),
        (
            Type::Dynamic,
            dynamic(Type::Bool, true.into()),
            b"\x92\xc4\x06\"bool\"\xc3",
        ),
    ] {
        assert_eq!(msgpack::encode(&value, &ty).unwrap(), bytes);
        assert_eq!(msgpack::decode(bytes, &ty), Ok(value));
    }
}

#[test]
fn whatever_depth_a_configuration_may_have_can_be_read_from_state() {
    let (mut ty, mut value) = (Type::Bool, Value::from(true));
    for depth in 3..3 * MAX_DEPTH {
        (ty, value) = (Type::Tuple(vec![ty]), Value::List(vec![value]));
        let held = dynamic(ty.clone(), value.clone());
        let packed = msgpack::encode(&held, &Type::Dynamic).unwrap();
        let expected = if depth <= MAX_DEPTH {
            Ok(&held)
        } else {
            Err(&Problem::TooDeep)
        };
        for decoded in [
            msgpack::decode(&packed, &Type::Dynamic),
            json::decode(stored(&held).as_bytes(), &Type::Dynamic),
        ] {
            assert_eq!(decoded.as_ref().map_err(|error| &error.problem), expected);
        }
    }
    let endless = msgpack::decode(&[0x91; 100_000], &Type::Dynamic);
    assert_eq!(endless.unwrap_err().problem, Problem::TooDeep);
}

#[test]
fn a_mismatch_names_the_argument_and_not_the_value() {
    let ty = ty(json!(["object", {"step": ["list", ["map", "bool"]]}]));
    let error = json::decode(br#"{"step": [{}, {"app": "hunter2"}]}"#, &ty).unwrap_err();
    assert_eq!(
        Diagnostic::from(error).detail,
        r#"The value of `step[1]["app"]` is not a bool."#
    );
}

#[test]
fn an_undeclared_attribute_is_not_encoded() {
    let ty = ty(json!(["object", {"id": "string"}]));
    assert!(msgpack::encode(&object([("di", "x".into())]), &ty).is_err());
}

#[test]
fn debug_hides_text() {
    let map = Value::Map([("secret".to_owned(), "secret".into())].into());
    let held = dynamic(
        ty(json!(["object", {"secret": "bool"}])),
        object([("secret", true.into())]),
    );
    let value = object([
        ("a", Value::List(vec!["secret".into()])),
        ("b", map),
        ("c", held),
    ]);
    assert_eq!(
        format!("{value:?}"),
        r#"{"a": [<string>], "b": <map of 1>, "c": <dynamic>}"#
    );
}

#[test]
fn known_json_keeps_the_siblings_of_unknowns() {
    let step = object([
        ("kinds", Value::List(vec!["Pod".into(), Value::UNKNOWN])),
        (
            "labels",
            Value::Map([("app".to_owned(), Value::Null)].into()),
        ),
        ("names", Value::List(vec![Value::Null])),
        ("timeout", Value::Null),
    ]);
    let value = object([
        ("count", Value::Number(Number::Float(2.0))),
        (
            "exec",
            object([("command", "aws".into()), ("env", Value::UNKNOWN)]),
        ),
        ("holds", dynamic(Type::String, "id".into())),
        ("later", Value::UNKNOWN),
        ("none", Value::List(Vec::new())),
        ("step", Value::List(vec![Value::UNKNOWN, step])),
    ]);
    let (json, unknown) = value.to_known_json();
    let expected = json!({
        "count": 2,
        "exec": {"command": "aws"},
        "none": [],
        "step": [{}, {"labels": {"app": null}, "names": [null]}],
    });
    assert_eq!(json, expected);
    let unknown: Vec<_> = unknown.iter().map(ToString::to_string).collect();
    assert_eq!(unknown, ["exec.env", "later", "step[0]", "step[1].kinds"]);
}
