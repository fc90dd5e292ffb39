//! The commands that ask a cloud whether a resource still exists, by the shape of its identifier.

use serde::Deserialize;
use teardown_support::shell;

/// No cloud has longer identifiers, and matching backtracks.
const LONGEST_ID: usize = 512;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CloudCommands {
    pub r#type: String,
    /// In a shape, `{name}` is a word, and `{name:class}` is `hex`, `number`, `region` (of AWS),
    /// `rest` (of a word) or `path`.
    shapes: Vec<Shape>,
    /// They only read, and may use the shape's names and `{id}`.
    commands: Vec<String>,
    pub note: Option<String>,
    #[serde(rename = "source")]
    _source: Option<String>,
}

impl CloudCommands {
    /// For a POSIX shell. An identifier with a character that its cloud would not use fits no
    /// shape, and gets none.
    pub fn for_id(&self, id: &str) -> Option<Vec<String>> {
        if id.len() > LONGEST_ID || !id.is_ascii() {
            return None;
        }
        let mut parts = self.shapes.iter().find_map(|it| parts(&it.0, id))?;
        parts.push(("id", id));
        let fill = |word: &str| {
            let put =
                |word: String, (name, text): &Capture| word.replace(&format!("{{{name}}}"), text);
            parts.iter().fold(word.to_owned(), put)
        };
        let command = |template: &String| shell::command(template.split(' ').map(fill));
        Some(self.commands.iter().map(command).collect())
    }
}

fn is_one_of(character: char, punctuation: &str) -> bool {
    character.is_ascii_alphanumeric() || punctuation.contains(character)
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct Shape(Vec<Piece>);

#[derive(Debug)]
enum Piece {
    Literal(String),
    Part(String, CharacterClass),
}

#[derive(Clone, Copy, Debug)]
enum CharacterClass {
    Word,
    Hex,
    Number,
    Region,
    Rest,
    Path,
}

impl TryFrom<String> for Shape {
    type Error = String;

    fn try_from(shape: String) -> Result<Self, String> {
        let piece = |(index, text): (usize, &str)| {
            if index % 2 == 0 {
                return Ok(Piece::Literal(text.into()));
            }
            let (name, class) = text.split_once(':').unwrap_or((text, "word"));
            let class = match class {
                "word" => CharacterClass::Word,
                "hex" => CharacterClass::Hex,
                "number" => CharacterClass::Number,
                "region" => CharacterClass::Region,
                "rest" => CharacterClass::Rest,
                "path" => CharacterClass::Path,
                _ => return Err(format!("{shape}: there is no class {class}")),
            };
            Ok(Piece::Part(name.into(), class))
        };
        let pieces = shape.split(['{', '}']).enumerate().map(piece);
        pieces.collect::<Result<_, _>>().map(Self)
    }
}

impl CharacterClass {
    fn allows(self, character: char) -> bool {
        match self {
            Self::Hex => character.is_ascii_hexdigit(),
            Self::Number => character.is_ascii_digit(),
            Self::Word | Self::Rest | Self::Region => is_one_of(character, "-_"),
            Self::Path => is_one_of(character, "-_./()"),
        }
    }

    /// Judges the shape of a text whose characters are all allowed.
    fn accepts(self, text: &str) -> bool {
        match self {
            Self::Rest => true,
            // As `us-east-1`, and not the local zone `us-west-2-lax-1`.
            Self::Region => text.rsplit_once('-').is_some_and(|(area, number)| {
                area.starts_with(|it: char| it.is_ascii_lowercase())
                    && !area.contains(|it: char| it.is_ascii_digit())
                    && number.parse::<u8>().is_ok()
            }),
            // With a leading dash, it would be an option.
            _ => text.starts_with(|it: char| it.is_ascii_alphanumeric()),
        }
    }
}

/// A name, and its text.
type Capture<'a> = (&'a str, &'a str);

fn parts<'a>(shape: &'a [Piece], text: &'a str) -> Option<Vec<Capture<'a>>> {
    match shape {
        [] => text.is_empty().then(Vec::new),
        [Piece::Literal(literal), rest @ ..] => parts(rest, text.strip_prefix(literal.as_str())?),
        [Piece::Part(name, class), rest @ ..] => {
            let longest = text.find(|it| !class.allows(it)).unwrap_or(text.len());
            let mut splits = (1..=longest).rev().map(|end| text.split_at(end));
            splits.find_map(|(part, after)| {
                let mut found = class.accepts(part).then(|| parts(rest, after))??;
                found.push((name, part));
                Some(found)
            })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::{BUILT_IN, cloud_commands as check};

    fn first_command(id: &str) -> Option<String> {
        check(id).map(|it| it.1[0].clone())
    }

    #[test]
    fn a_command_gets_its_place_from_the_identifier() {
        let instance = "--instance-ids i-0a --query 'Reservations[].Instances[].State.Name'";
        for (id, expected) in [
            ("vol-0a1", "aws ec2 describe-volumes --volume-ids vol-0a1"),
            (
                "aws://us-gov-west-1a/vol-0a1",
                "aws ec2 describe-volumes --region us-gov-west-1 --volume-ids vol-0a1",
            ),
            (
                "aws:///us-west-2-lax-1a/i-0a",
                &format!("aws ec2 describe-instances --region us-west-2 {instance}"),
            ),
            (
                "k8s-shop-web-1f-9ab0.elb.eu-west-1.amazonaws.com",
                "aws elbv2 describe-load-balancers --region eu-west-1 --query \"LoadBalancers[?contains(DNSName,'-9ab0.')].LoadBalancerArn\"",
            ),
            (
                "efs:fs-0a::fsap-0b",
                "aws efs describe-access-points --access-point-id fsap-0b",
            ),
            (
                "modeInstance/us-east1-b/pvc-1/vol1",
                "gcloud filestore instances describe pvc-1 --location=us-east1-b",
            ),
            (
                "group#account#pvc-1###shop#0000-1",
                "az storage share-rm show --subscription 0000-1 --resource-group group --storage-account account --name pvc-1",
            ),
            (
                "projects/p-1/regions/us-east1/disks/pvc-1",
                "gcloud compute disks describe pvc-1 --project=p-1 --region=us-east1",
            ),
            (
                "azure:///subscriptions/1/resourceGroups/a(b)/providers/Microsoft.Compute/virtualMachines/m",
                "az resource show --ids '/subscriptions/1/resourceGroups/a(b)/providers/Microsoft.Compute/virtualMachines/m'",
            ),
        ] {
            assert_eq!(first_command(id).as_deref(), Some(expected));
        }
    }

    #[test]
    fn what_a_shell_or_a_program_would_act_on_gets_no_command() {
        for id in [
            "vol-1; touch x",
            "vol-$(touch x)",
            "vol-1\ntouch x",
            "vol-1'",
            "vol-\u{202e}1",
            "--profile=vol-1",
            "projects/p/zones/z/disks/--help",
            "arn:aws:s3:::file:///etc/hosts",
            "/subscriptions/1 --debug",
            "gce://{name}/z/n",
            "",
        ] {
            assert_eq!(first_command(id), None, "{id}");
        }
    }

    #[test]
    fn every_shape_is_reachable_and_fills_its_commands() {
        let sample = |piece: &Piece| match piece {
            Piece::Literal(text) => text.clone(),
            Piece::Part(_, CharacterClass::Region) => "eu-west-1".into(),
            Piece::Part(_, CharacterClass::Number) => "12".into(),
            Piece::Part(..) => "ab".into(),
        };
        for entry in &BUILT_IN.cloud_commands {
            for shape in &entry.shapes {
                let id: String = shape.0.iter().map(sample).collect();
                let (found, commands) = check(&id).expect(&id);
                assert_eq!(found.r#type, entry.r#type, "{id}");
                assert_eq!(found.note, entry.note, "{id}");
                assert!(!commands.concat().contains(['{', '}']), "{id}");
            }
        }
    }
}
