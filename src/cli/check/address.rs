//! Addresses and references, as Terraform's JSON spells them.

use std::fmt;

/// One dotted part of an address: `pool`, `pool[0]` or `pool["a.b"]`.
#[derive(Debug, PartialEq)]
pub struct AddressPart<'a> {
    pub name: &'a str,
    /// As HCL writes it, quotes included.
    pub key: Option<&'a str>,
}

/// Yields parts until the text ends or stops making sense.
pub fn parts(mut rest: &str) -> impl Iterator<Item = AddressPart<'_>> {
    std::iter::from_fn(move || {
        let end = rest.find(['.', '[']).unwrap_or(rest.len());
        let (name, mut after) = rest.split_at(end);
        let mut key = None;
        if let Some(inside) = after.strip_prefix('[') {
            let (text, tail) = inside.split_at(closing_bracket(inside)?);
            (key, after) = (Some(text), &tail[1..]);
        }
        rest = after.strip_prefix('.').unwrap_or("");
        is_identifier(name).then_some(AddressPart { name, key })
    })
}

fn closing_bracket(text: &str) -> Option<usize> {
    let (mut quoted, mut escaped) = (false, false);
    text.bytes().position(|byte| {
        quoted ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        byte == b']' && !quoted
    })
}

fn is_identifier(name: &str) -> bool {
    let allowed = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-') || !c.is_ascii();
    !name.is_empty() && name.chars().all(allowed)
}

/// A module call without instance keys. The default is the root module.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Module(Vec<String>);

impl Module {
    /// `None` if modules are nested too deep.
    pub fn parse(text: &str) -> Option<Self> {
        let labels = parts(text).skip(1).step_by(2).take(MAX_MODULE_DEPTH + 1);
        let module = Self(labels.map(|part| part.name.to_owned()).collect());
        (module.depth() <= MAX_MODULE_DEPTH).then_some(module)
    }

    pub fn depth(&self) -> usize {
        self.0.len()
    }

    /// The label of the `module` block that calls it.
    pub fn label(&self) -> &str {
        self.0.last().map_or("", String::as_str)
    }

    pub fn child(&self, label: &str) -> Self {
        Self([&self.0[..], &[label.to_owned()]].concat())
    }

    pub fn parent(&self) -> Option<Self> {
        Some(self.ancestor(self.depth().checked_sub(1)?))
    }

    pub fn ancestor(&self, depth: usize) -> Self {
        Self(self.0.iter().take(depth).cloned().collect())
    }

    /// The depth of the innermost module that holds both.
    pub fn shared_depth(&self, other: &Self) -> usize {
        self.0
            .iter()
            .zip(&other.0)
            .take_while(|(ours, theirs)| ours == theirs)
            .count()
    }

    /// About how much memory a copy takes.
    pub fn bytes(&self) -> usize {
        self.0.iter().map(|label| 56 + label.len()).sum()
    }

    pub fn contains(&self, other: &Self) -> bool {
        other.0.starts_with(&self.0)
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let calls: Vec<String> = self
            .0
            .iter()
            .map(|label| format!("module.{label}"))
            .collect();
        f.write_str(&calls.join("."))
    }
}

/// A `resource` or `data` block. Terraform orders these, and not their instances.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block {
    pub module: Module,
    pub is_data: bool,
    pub kind: String,
    pub name: String,
}

impl Block {
    /// How its own module refers to it.
    pub fn local(&self) -> String {
        format!(
            "{}{}.{}",
            if self.is_data { "data." } else { "" },
            self.kind,
            self.name
        )
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let dot = if self.module.depth() == 0 { "" } else { "." };
        write!(f, "{}{dot}{}", self.module, self.local())
    }
}

/// The `count` and `for_each` keys of an instance: one for each module, then its own.
pub type Keys = Vec<Option<String>>;

/// Deeper than any real stack. Each level costs memory for all that is inside it.
pub const MAX_MODULE_DEPTH: usize = 32;

/// Reads the block that `text` starts with, as seen from `scope`. Attribute names may follow.
pub fn parse(scope: &Module, text: &str) -> Option<(Block, Keys)> {
    let mut parts = parts(text);
    let (mut module, mut keys) = (scope.clone(), Keys::new());
    let mut first = parts.next()?;
    while first.name == "module" && module.depth() <= MAX_MODULE_DEPTH {
        let call = parts.next()?;
        module.0.push(call.name.to_owned());
        keys.push(call.key.map(str::to_owned));
        first = parts.next()?;
    }
    let is_data = matches!(first.name, "data" | "ephemeral");
    let kind = if is_data { parts.next()? } else { first };
    let name = parts.next()?;
    keys.push(name.key.map(str::to_owned));
    let block = Block {
        module,
        is_data,
        kind: kind.name.to_owned(),
        name: name.name.to_owned(),
    };
    (block.module.depth() <= MAX_MODULE_DEPTH).then_some((block, keys))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_may_hold_anything() {
        let text = r#"module.a["x.y]\"\\"].module.b[0].data.t.n["k"].id"#;
        let (block, keys) = parse(&Module::default(), text).unwrap();
        assert_eq!(block.to_string(), "module.a.module.b.data.t.n");
        assert_eq!(
            keys,
            [r#""x.y]\"\\""#, "0", r#""k""#].map(|key| Some(key.to_owned()))
        );
    }

    #[test]
    fn broken_addresses_are_refused() {
        let deep = format!("{}t.n", "module.m.".repeat(MAX_MODULE_DEPTH + 1));
        for text in [
            "", "t", "t.", "module.a", "t.n[\"", "t.n[0", "data.t", "t.a b", &deep,
        ] {
            assert_eq!(parse(&Module::default(), text), None, "{text}");
        }
    }
}
