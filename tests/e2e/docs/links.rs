//! Every relative link leads to a file, and its `#anchor` to a heading there. The links of the pages
//! that a registry shows work there too.

use std::fs;
use std::path::Path;

use super::markdown::Page;
use crate::support::*;

/// The anchors that GitHub makes from a page's headings, and those that are spelled out.
fn anchors(page: &Page) -> Vec<String> {
    let anchor = |line: &String| match line.strip_prefix("<a id=\"") {
        Some(rest) => rest.split('"').next().map(str::to_owned),
        None => {
            let title = line.strip_prefix('#')?.trim_start_matches('#');
            let mut slug = title.strip_prefix(' ')?.to_lowercase().replace(' ', "-");
            slug.retain(|it| it.is_alphanumeric() || "-_".contains(it));
            Some(slug)
        }
    };
    page.prose.iter().filter_map(anchor).collect()
}

fn leads_somewhere(page: &Page, link: &str) -> Result<bool> {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let path = match file {
        "" => page.path.clone(),
        _ => page.path.with_file_name(file),
    };
    if anchor.is_empty() || !path.is_file() {
        return Ok(anchor.is_empty() && path.exists());
    }
    let target = Page::parse(&path, &fs::read_to_string(&path)?)?;
    Ok(anchors(&target).iter().any(|it| it == anchor))
}

fn relative_links(page: &Page) -> Vec<&str> {
    let starts = page.prose.iter().flat_map(|line| line.split("](").skip(1));
    let links = starts.filter_map(|rest| rest.split(')').next());
    links.filter(|link| !link.contains("://")).collect()
}

fn broken_links(page: &Page) -> Result<Vec<String>> {
    let mut broken = Vec::new();
    for link in relative_links(page) {
        if !leads_somewhere(page, link)? {
            broken.push(link.to_owned());
        }
    }
    Ok(broken)
}

#[test]
fn every_relative_link_leads_to_a_file_and_a_heading() -> Result<()> {
    let (pages, mut broken) = (Page::all()?, Vec::new());
    assert!(pages.len() > 10);
    for page in &pages {
        let describe = |link| format!("{} links to {link}", page.path.display());
        broken.extend(broken_links(page)?.into_iter().map(describe));
    }
    assert!(broken.is_empty(), "{broken:#?}");
    Ok(())
}

#[test]
fn a_missing_file_or_heading_is_found() -> Result<()> {
    let folder = Scratch::new("links")?;
    folder.write("b.md", "## `-target`, or not\n```sh\n# comment\n```\n")?;
    let text = "# Top\n[a](#top) [b](b.md#-target-or-not) [c](b.md)
        [d](#bottom) [e](b.md#comment) [f](c.md) [g](c.md#top)";
    let page = Page::parse(&folder.write("a.md", text)?, text)?;
    assert_eq!(
        broken_links(&page)?,
        ["#bottom", "b.md#comment", "c.md", "c.md#top"]
    );
    Ok(())
}

/// A registry shows only `index.md`, `guides` and `resources`, and drops `.md` from links. The
/// Terraform Registry serves the index at `docs`, with no slash. So a relative link from it leads
/// one folder too high, and a link to it by its file's name is not to be trusted.
fn broken_in_a_registry<'a>(docs: &Path, page: &'a Page) -> Vec<&'a str> {
    let is_in = |folder: &str| page.path.parent() == Some(docs.join(folder).as_path());
    let is_index = page.path == docs.join("index.md");
    if !is_index && !is_in("guides") && !is_in("resources") {
        return Vec::new();
    }
    let works = |link: &str| {
        let file = link.split('#').next().unwrap_or_default();
        let name = (file.strip_prefix("../guides/"))
            .or(file.strip_prefix("../resources/"))
            .unwrap_or(file);
        file.is_empty() || (!is_index && name.ends_with(".md") && !name.contains('/'))
    };
    let mut links = relative_links(page);
    links.retain(|link| !works(link));
    links
}

#[test]
fn no_link_leads_out_of_what_a_registry_shows() -> Result<()> {
    let (docs, mut broken) = (repository().join("docs"), Vec::new());
    for page in &Page::all()? {
        let describe = |link| format!("{} links to {link}", page.path.display());
        broken.extend(broken_in_a_registry(&docs, page).into_iter().map(describe));
    }
    assert!(broken.is_empty(), "{broken:#?}");
    Ok(())
}

#[test]
fn a_link_that_a_registry_would_break_is_found() -> Result<()> {
    let text = "[a](#top) [b](b.md#top) [c](../resources/c.md) [d](https://example.test/d)
        [e](../testing.md) [f](../../examples) [g](../index.md)";
    let outside = ["../testing.md", "../../examples", "../index.md"];
    let docs = Path::new("docs");
    let page = |path: &str| Page::parse(&docs.join(path), text);
    assert_eq!(broken_in_a_registry(docs, &page("guides/a.md")?), outside);
    assert_eq!(broken_in_a_registry(docs, &page("index.md")?).len(), 5);
    assert!(broken_in_a_registry(docs, &page("testing.md")?).is_empty());
    Ok(())
}
