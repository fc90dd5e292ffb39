//! Every HCL and YAML snippet in the Markdown files is valid.
//!
//! An HCL snippet may leave things out, by these rules:
//!
//! - One that starts with no top-level block, such as a lone `step {}`, is the body of an anchor.
//! - `# ...` stands for the required arguments that its block does not show.
//! - A resource or variable that it refers to and does not declare gets a stand-in. That has the real type for
//!   Helm's and our own, so that their attributes are checked.

use std::collections::{BTreeMap, BTreeSet};

use super::markdown::{Page, Snippet};
use crate::support::*;

const HCL: [&str; 2] = ["terraform", "hcl"];
const UNCHECKED: [&str; 6] = ["mermaid", "sh", "console", "text", "json", "rust"];

const TOP_LEVEL: [&str; 10] = [
    "output",
    "terraform",
    "provider",
    "resource",
    "data",
    "module",
    "variable",
    "locals",
    "moved",
    "removed",
];

/// How the types that have no provider here begin. A module that is not shown is like them.
const FOREIGN: [&str; 4] = ["google_", "aws_", "azurerm_", "module"];

const PROVIDERS: &str = r#"
terraform {
  required_providers { teardown = { source = "terraform.local/local/teardown" } }
}
"#;

fn snippets(languages: &[&str]) -> Result<Vec<Snippet>> {
    let all = Page::all()?.into_iter().flat_map(|page| page.snippets);
    Ok(all
        .filter(|it| languages.contains(&&*it.language))
        .collect())
}

/// The required arguments of a resource type. The only module that is shown in part is the Helm one.
fn required(kind: &str) -> Option<&'static [&'static str]> {
    Some(match kind {
        "helm_release" => &[r#"name = "a""#, r#"chart = "a""#],
        "teardown_anchor" => &[],
        "var" => &[r#"default = "a""#],
        "teardown_cluster" => &[r#"data = "keep""#],
        "teardown_helm_ready" | "teardown_helm_wait_guard" => {
            &[r#"release = "a""#, r#"namespace = "a""#]
        }
        "module" => &[
            r#"source = "./modules/helm-release""#,
            r#"name = "a""#,
            r#"namespace = "a""#,
            r#"chart = "a""#,
            "holds = []",
        ],
        _ => return None,
    })
}

fn first_word(line: &str) -> &str {
    line.split_whitespace().next().unwrap_or_default()
}

/// Puts the missing arguments in place of `# ...` in one top-level block.
fn fill_in(block: &str) -> String {
    let header = block.lines().find(|it| TOP_LEVEL.contains(&first_word(it)));
    let kind = match header.unwrap_or_default() {
        header if first_word(header) == "resource" => header.split('"').nth(1).unwrap_or_default(),
        header => first_word(header),
    };
    let is_shown = |argument: &str| {
        let name = format!("  {} ", first_word(argument));
        block.lines().any(|line| line.starts_with(&name))
    };
    let missing = (required(kind).unwrap_or_default().iter()).filter(|it| !is_shown(it));
    block.replace("# ...", &Vec::from_iter(missing.copied()).join("\n"))
}

/// The text, pointed at stand-ins for what it does not declare, and then their blocks.
fn with_stand_ins(text: &str) -> String {
    let (mut result, mut blocks) = (String::new(), BTreeSet::new());
    let ends_a_word = |it: char| !it.is_alphanumeric() && !"_.".contains(it);
    for line in text.split_inclusive('\n') {
        // These are the addresses of `moved` and `removed`, which need not exist.
        if ["from", "to"].contains(&first_word(line)) {
            result += line;
            continue;
        }
        for word in line.split_inclusive(ends_a_word) {
            let reference = word.trim_end_matches(ends_a_word);
            let [kind, name, rest @ ..] = &Vec::from_iter(reference.split('.'))[..] else {
                result += word;
                continue;
            };
            let header = match *kind {
                "module" => format!("module \"{name}\""),
                "var" => format!("variable \"{name}\""),
                _ => format!("resource \"{kind}\" \"{name}\""),
            };
            if text.contains(&header) {
                result += word;
            } else if FOREIGN.iter().any(|it| kind.starts_with(it)) {
                blocks.insert(format!(
                    "resource \"terraform_data\" \"{kind}_{name}\" {{}}"
                ));
                // `output` has any attribute.
                let output = if rest.is_empty() { "" } else { ".output" };
                let stand_in = format!("terraform_data.{kind}_{name}{output}");
                result += &word.replacen(&format!("{kind}.{name}"), &stand_in, 1);
            } else {
                let declare = |it: &[&str]| format!("{header} {{\n{}\n}}", it.join("\n"));
                blocks.extend(required(kind).map(declare));
                result += word;
            }
        }
    }
    result + &Vec::from_iter(blocks).join("\n")
}

/// A whole module, two folders below the copy of `modules`.
fn complete(snippet: &str) -> String {
    let start = snippet.lines().map(first_word).find(|it| *it != "#");
    let text = match TOP_LEVEL.contains(&start.unwrap_or_default()) {
        true => snippet.split_inclusive("\n}\n").map(fill_in).collect(),
        false => format!("resource \"teardown_anchor\" \"fragment\" {{\n{snippet}}}\n"),
    };
    let mut text = with_stand_ins(&text).replace("\"./modules/", "\"../../modules/");
    if !text.contains("required_providers") {
        text += PROVIDERS;
    }
    // A provider block that nothing uses is not validated.
    if text.contains("provider \"teardown\"") {
        text += "\nresource \"teardown_anchor\" \"uses_the_provider\" {}\n";
    }
    text
}

/// What `tofu validate` says against each snippet. To be cheap, they are modules of one root.
fn validate(snippets: &[Snippet]) -> Result<BTreeMap<String, String>> {
    let (stack, mut root) = (Stack::new(Cli::Tofu, BINARY)?, PROVIDERS.to_owned());
    stack.copy_examples()?;
    for (index, snippet) in snippets.iter().enumerate() {
        stack.file(&format!("{index}/main.tf"), &complete(&snippet.text))?;
        root += &format!("module \"snippet_{index}\" {{ source = \"./{index}\" }}\n");
    }
    stack.file("main.tf", &root)?;
    stack.init().succeeds().with_context(|| {
        let places = Vec::from_iter(snippets.iter().map(|it| &it.place).enumerate());
        format!("the folders stand for {places:?}")
    })?;
    let output = stack.command(["validate", "-json"]).run()?;
    let verdict: Value = serde_json::from_str(&output.stdout).context(output)?;
    let blame = |diagnostic: &Value| {
        let file = diagnostic.text("/range/filename");
        let index = file.split('/').next().and_then(|it| it.parse().ok());
        let snippet = index.and_then(|index: usize| snippets.get(index));
        (
            snippet.map_or(file, |it| &it.place).to_owned(),
            format!("{}: {}", diagnostic["summary"], diagnostic["detail"]),
        )
    };
    Ok(verdict.items("/diagnostics").iter().map(blame).collect())
}

/// Each has one mistake, and the word that the error must have.
const WRONG_HCL: [(&str, &str); 7] = [
    ("step { recipee = \"volumes\" }\n", "recipee"),
    ("step { recipe = \"volums\" }\n", "volums"),
    ("provider \"teardown\" { confg_path = \"a\" }\n", "confg"),
    ("holds = [helm_release.a.nam]\n", "nam"),
    ("resource \"teardown_cluster\" \"a\" {\n}\n", "data"),
    (
        "resource \"teardown_helm_wait_guard\" \"a\" {\n  drian = \"all\"\n  # ...\n}\n",
        "drian",
    ),
    (
        "resource \"teardown_anchor\" \"a\" {\n  hold = [aws_eks_node_group.a.id]\n}\n",
        "hold",
    ),
];

#[test]
fn every_hcl_snippet_validates_and_a_misspelled_one_does_not() -> Result<()> {
    let mut snippets = snippets(&HCL)?;
    assert!(snippets.len() > 20);
    snippets.extend(WRONG_HCL.map(|(text, _)| Snippet {
        place: text.to_owned(),
        language: "hcl".to_owned(),
        text: text.to_owned(),
    }));

    let mut errors = validate(&snippets)?;

    for (text, word) in WRONG_HCL {
        let error = errors.remove(text).unwrap_or_default();
        assert!(error.contains(word), "{text} gave {error:?}\n{errors:#?}");
    }
    assert!(errors.is_empty(), "{errors:#?}");
    Ok(())
}

/// Gives YAML to the parser that a user's copy of it would meet.
fn check_yaml(text: &str) -> Result<()> {
    let documents: Vec<Value> = serde_saphyr::from_multiple(text)?;
    let first = documents.first().context("it is empty")?;
    let folder = Scratch::new("yaml")?;
    let as_catalog = |text: &str| {
        let command = Invocation::of(BINARY).args(["recipes", "--catalog-file"]);
        let file = folder.write("catalog.yaml", text)?;
        command.arg(file).succeeds().map(drop)
    };
    if first[0]["class"].is_string() {
        as_catalog(&format!("finalizers:\n{text}"))
    } else if first["apiVersion"].is_string() || first[0]["source"].is_string() {
        // Kubernetes objects, and the modules of a Cluster Toolkit blueprint.
        Ok(())
    } else if ["controllers", "finalizers", "kinds", "ties"].map(|it| first.get(it)) != [None; 4] {
        as_catalog(text)
    } else {
        // `run` looks for its cluster only once it has accepted the file.
        let output = Invocation::of(BINARY)
            .args(["run", "-", "--dry-run", "--kubeconfig"])
            .arg(folder.join("absent"))
            .stdin(text)
            .fails()?;
        ensure!(output.text().contains("names no file"), "{output}");
        Ok(())
    }
}

#[test]
fn every_yaml_snippet_parses_and_a_misspelled_one_does_not() -> Result<()> {
    let snippets = snippets(&["yaml"])?;
    assert!(snippets.len() > 5);
    for snippet in snippets {
        check_yaml(&snippet.text).context(snippet.place)?;
    }
    for (text, word) in [
        ("stepps: [{ recipe: volumes }]", "stepps"),
        ("steps: [{ kinds: [pv], lables: a=b }]", "lables"),
        ("kinds: [{ kinds: [a.b.test], efect: a }]", "efect"),
        ("- { name: a, class: harmless, ownr: b }", "ownr"),
        ("apiVersion: v1\nrules: [a", "line"),
    ] {
        let error = check_yaml(text).err().context(text)?;
        assert!(format!("{error:#}").contains(word), "{text}: {error:#}");
    }
    Ok(())
}

#[test]
fn no_snippet_escapes_under_another_language() -> Result<()> {
    for snippet in Page::all()?.into_iter().flat_map(|page| page.snippets) {
        let language = &*snippet.language;
        assert!(
            HCL.contains(&language) || language == "yaml" || UNCHECKED.contains(&language),
            "{}: the fence's language is {language:?}",
            snippet.place
        );
    }
    Ok(())
}
