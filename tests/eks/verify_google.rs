//! `verify` with the real `gcloud`, against a stand-in for the Compute Engine API.

use crate::clients::{found, verify, with_clients};
use crate::support::*;

const UID: &str = "11111111-2222-3333-4444-555555555555";
/// Of that UID, as ingress-gce makes it.
const HASH: &str = "u3uoqjo7";
const DISK: &str = "pvc-00000000-0000-0000-0000-00000000000";

#[test]
fn it_finds_what_gke_left_and_its_script_removes_that() -> Result<()> {
    let described = |uid: &str| json!({"description": json!({"cluster-uid": uid}).to_string()});
    let old = "aaaaaaaaabbbbccccddddeeeeeeeeeee";
    let leaks = [
        (
            format!("global/forwardingRules/k8s2-fr-{HASH}-web"),
            json!({}),
        ),
        (
            format!("regions/r/forwardingRules/{old}"),
            json!({"IPAddress": "192.0.2.7"}),
        ),
        (
            format!("global/targetHttpProxies/k8s2-tp-{HASH}-web"),
            json!({}),
        ),
        (format!("global/urlMaps/k8s2-um-{HASH}-web"), json!({})),
        ("global/backendServices/k8s1-0123abcd-web".into(), json!({})),
        ("global/healthChecks/k8s1-0123abcd-web".into(), json!({})),
        (
            "zones/z/networkEndpointGroups/chosen".into(),
            described(UID),
        ),
        (
            "global/firewalls/k8s-fw-l7--0123abcd4567ef89".into(),
            json!({}),
        ),
        (format!("regions/r/addresses/k8s2-{HASH}-web"), json!({})),
        (format!("zones/z/disks/{DISK}1"), json!({})),
    ];
    let others = [
        (
            "global/forwardingRules/k8s2-fr-00000000-web".to_owned(),
            json!({}),
        ),
        (
            "zones/z/networkEndpointGroups/theirs".into(),
            described("another"),
        ),
        (
            "regions/r/addresses/terraforms".into(),
            json!({"address": "192.0.2.8"}),
        ),
        (format!("zones/z/disks/{DISK}2"), json!({})),
    ];
    let resources = Value::Object(leaks.iter().chain(&others).cloned().collect());
    let folder = repository().join("tests/eks");
    let python = real::python(&folder.join("requirements.txt"))?.join("bin/python");
    let mut server = Invocation::of(python)
        .arg("-B")
        .arg(folder.join("server/compute.py"))
        .arg(resources.to_string())
        .spawn()?;
    eventually("the stand-in listens", || {
        Ok(server.output()?.stdout.ends_with('\n') || !server.is_running()?)
    })?;
    let (url, home) = (
        format!("http://127.0.0.1:{}", server.output()?.stdout.trim()),
        Scratch::new("gcloud")?,
    );
    let google = |command: Invocation| {
        anyhow::Ok(
            with_clients(command)?
                .env("CLOUDSDK_CONFIG", &*home)
                .env("CLOUDSDK_AUTH_ACCESS_TOKEN", "made-up")
                .env("CLOUDSDK_CORE_CHECK_GCE_METADATA", "false")
                .env("CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK", "true")
                .env(
                    "CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE",
                    format!("{url}/compute/v1/"),
                )
                .env(
                    "CLOUDSDK_API_ENDPOINT_OVERRIDES_CONTAINER",
                    format!("{url}/"),
                ),
        )
    };

    let volume = |number, is_kept| json!({"name": format!("{DISK}{number}"), "handle": format!("projects/shop/zones/z/disks/{DISK}{number}"), "is_kept": is_kept});
    let cloud = json!({"cloud": "gcp", "cluster_name": "dev", "account": "shop", "ingress_uid": "0123abcd4567ef89",
        "service_uids": ["aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee"], "volumes": [volume(1, false), volume(2, true)]});
    let service = json!({"api_version": "v1", "kind": "Service", "namespace": "a", "name": "web", "uid": "1"});
    let left = json!({"reason": "abandoned", "why": "stuck", "objects": [{"object": service, "cloud_ids": ["192.0.2.7"]}]});
    let (reports, time) = (Scratch::new("reports")?, "2030-01-01T00:00:00Z");
    let report = json!({"version": 1, "subject": "clean", "cluster_uid": UID, "started_at": time, "finished_at": time, "outcome": "done",
        "steps": [], "warnings": [], "left_behind": [left], "cloud": cloud});
    reports.write("report.json", report.to_string())?;
    let ask = |flags| google(verify(flags).arg(&*reports));

    let first = ask("-o json")?.succeeds()?;
    let links = leaks
        .iter()
        .chain(&others[3..])
        .map(|it| format!("{url}/compute/v1/projects/shop/{}", it.0));
    let mut links = Vec::from_iter(links);
    links.sort();
    assert_eq!(found(&first, "proven")?, links);
    first.mentions(&["still_there"]);

    let script = home.write(
        "delete.sh",
        ask("-o script --delete-data")?.succeeds()?.stdout,
    )?;
    google(Invocation::of("sh").arg("-e").arg(script))?.succeeds()?;
    ask("--fail-on-leak")?
        .succeeds()?
        .mentions(&["Gone: Service a/web", "Kept: disk", "Clean:"]);

    let denied = verify(&format!(
        "--cloud gcp --project other --cluster-name dev --cluster-uid {UID}"
    ));
    google(denied)?
        .fails()?
        .mentions(&["Could not ask", "Incomplete:"]);
    Ok(())
}
