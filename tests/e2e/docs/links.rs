//! Every relative link leads to a file, and its `#anchor` to a heading there.

use std::fs;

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

fn broken_links(page: &Page) -> Result<Vec<String>> {
    let mut broken = Vec::new();
    for rest in page.prose.iter().flat_map(|line| line.split("](").skip(1)) {
        let link = rest.split(')').next().unwrap_or_default();
        if !link.contains("://") && !leads_somewhere(page, link)? {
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
