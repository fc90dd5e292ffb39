//! Exec plugins, and credentials that end before the wait does.

use std::fs;
use std::time::Duration;

use super::Login;
use crate::support::*;

fn certificate(pair: &KeyPair) -> Value {
    json!({ "clientCertificateData": pair.certificate, "clientKeyData": pair.key })
}

fn sleep_past(time: Timestamp) -> Result<()> {
    let left = Duration::try_from(time.duration_since(Timestamp::now())).unwrap_or_default();
    std::thread::sleep(left + seconds(1));
    Ok(())
}

#[test]
fn a_plugin_runs_once_and_is_told_the_cluster() -> Result<()> {
    let mut scene = Login::new()?;
    scene.plugin(&[json!({ "token": scene.token() })])?;
    scene.deletes(scene.run()?)?;
    let [told] = &scene.plugin_runs()?[..] else {
        bail!("{:?}", scene.plugin_runs())
    };
    assert_eq!(told["spec"]["interactive"], false);
    assert_eq!(told["spec"]["cluster"]["server"], scene.cluster.url());
    assert_eq!(
        told["spec"]["cluster"]["certificate-authority-data"],
        scene.cluster.authority().bundle()
    );
    Ok(())
}

#[test]
fn a_token_beside_a_certificate_is_sent_too() -> Result<()> {
    let mut scene = Login::new()?;
    // The server does not know this authority, so only the token can let us in.
    let mut both = certificate(&Authority::new()?.client("stranger", "users")?);
    both["token"] = scene.token().into();
    scene.plugin(&[both])?;
    scene.deletes(scene.run()?)
}

#[test]
fn a_token_is_renewed_when_its_plugin_said_it_expires() -> Result<()> {
    let mut scene = Login::new()?;
    let next = scene.cluster.with_new_provider()?.provider().clone();
    let expiry = Timestamp::now() + seconds(3);
    scene.plugin(&[
        json!({ "token": scene.token(), "expirationTimestamp": expiry }),
        json!({ "token": next.token }),
    ])?;
    scene.finishes_as(&next.name, || sleep_past(expiry))?;
    assert_eq!(scene.plugin_runs()?.len(), 2);
    Ok(())
}

#[test]
fn a_certificate_that_expires_mid_wait_is_renewed_on_the_401() -> Result<()> {
    let mut scene = Login::new()?;
    let (authority, next) = (scene.cluster.authority(), unique("renewed"));
    let expiry = Timestamp::now() + seconds(4);
    let mut brief = rcgen::CertificateParams::default();
    brief
        .distinguished_name
        .push(rcgen::DnType::OrganizationName, "system:masters");
    brief.not_after = std::time::SystemTime::from(expiry).into();
    let issued = [
        authority.sign(&brief)?,
        authority.client(&next, "system:masters")?,
    ];
    scene.plugin(&issued.each_ref().map(certificate))?;
    scene.finishes_as(&next, || sleep_past(expiry))?;
    assert_eq!(scene.plugin_runs()?.len(), 2);
    Ok(())
}

#[test]
fn requests_that_are_refused_together_share_one_renewal() -> Result<()> {
    let mut scene = Login::new()?;
    let (first, next) = (
        format!("Bearer {}", scene.token()),
        scene.cluster.with_new_provider()?.provider().clone(),
    );
    let proxy = FaultProxy::start(&scene.cluster)?;
    proxy.inject(Fault::Status(401), usize::MAX, move |call| {
        call.is_write() && call.headers["authorization"] == first
    });
    scene
        .plugin(&[
            json!({ "token": scene.token() }),
            json!({ "token": next.token }),
        ])?
        .server("server", proxy.url());
    for number in 0..12 {
        scene.create(&format!("extra-{number}"), &[])?;
    }
    scene.deletes_as(&next.name, scene.run()?)?;
    assert!(proxy.faults().len() > 1);
    assert_eq!(scene.plugin_runs()?.len(), 2);
    Ok(())
}

#[test]
fn a_token_file_is_read_again_after_a_401() -> Result<()> {
    let mut scene = Login::new()?;
    let (first, next) = (
        format!("Bearer {}", scene.token()),
        scene.cluster.with_new_provider()?.provider().clone(),
    );
    let proxy = FaultProxy::start(&scene.cluster)?;
    scene.files.write("token", format!("{}\n", scene.token()))?;
    scene
        .user(json!({ "tokenFile": "token" }))
        .server("server", proxy.url());
    scene.finishes_as(&next.name, || {
        scene.files.write("token", &next.token)?;
        proxy.inject(Fault::Status(401), usize::MAX, move |call| {
            call.headers["authorization"] == first
        });
        Ok(())
    })
}

#[test]
fn a_plugin_whose_tokens_are_refused_is_not_run_for_ever() -> Result<()> {
    let mut scene = Login::new()?;
    scene.plugin(&[
        json!({ "token": "s3cret-1" }),
        json!({ "token": "s3cret-2" }),
    ])?;
    scene
        .run()?
        .fails()?
        .mentions(&["401", "exec plugin", "refused too"])
        .omits(&["s3cret"]);
    assert_eq!(scene.plugin_runs()?.len(), 2);
    Ok(())
}

#[test]
fn a_failed_plugin_shows_its_stderr_and_never_its_stdout() -> Result<()> {
    let mut scene = Login::new()?;
    scene.script("echo s3cret; read -r answer || echo 'please log in' >&2; exit 3")?;
    scene
        .run()?
        .fails()?
        .mentions(&["exit status: 3", "please log in"])
        .omits(&["s3cret"]);
    scene
        .script("echo s3cret")?
        .run()?
        .fails()?
        .mentions(&["did not print an ExecCredential"])
        .omits(&["s3cret"]);
    scene.user(json!({ "exec": { "apiVersion": super::EXEC_V1, "command": "./absent", "installHint": "ask your admin" } }));
    scene
        .run()?
        .fails()?
        .mentions(&["cannot start", "absent", "ask your admin"]);
    Ok(())
}

#[test]
fn a_hung_plugin_is_killed_with_its_children_and_is_not_unreachable() -> Result<()> {
    let mut scene = Login::new()?;
    scene.script("sleep 600 & echo $! >child; wait")?;
    let run = scene
        .run()?
        .env("TEARDOWN_EXEC_TIMEOUT", "3s")
        .env("TEARDOWN_CONNECT_TIMEOUT", "1s");
    let mut running = run
        .env("TEARDOWN_ON_UNREACHABLE", "skip")
        .limit(seconds(60))
        .spawn()?;
    running
        .fails()?
        .mentions(&["did not finish within 3s", "TEARDOWN_EXEC_TIMEOUT"]);
    let child = fs::read_to_string(scene.files.join("child"))?;
    eventually("the plugin's child is dead", || {
        Ok(fs::read_link(format!("/proc/{}/exe", child.trim())).is_err())
    })
}
