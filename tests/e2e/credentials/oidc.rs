//! A kubeconfig's `oidc` auth-provider, on an API server that trusts the test's issuer.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::sync::LazyLock;

use super::Login;
use crate::support::*;

const SECRETS: [&str; 3] = ["refresh/secret", "s3cret", "eyJ"];

/// Someone whose `id-token` has expired.
struct Person {
    scene: Login,
    issuer: &'static Issuer,
    name: String,
}

impl Person {
    fn new(client_login: ClientLogin) -> Result<Self> {
        static SHARED: LazyLock<Result<(Cluster, Issuer)>> = LazyLock::new(|| {
            let issuer = Issuer::start()?;
            Ok((issuer.cluster()?, issuer))
        });
        let (cluster, issuer) = match &*SHARED {
            Ok(shared) => shared,
            Err(error) => bail!("{error:#}"),
        };
        let (mut scene, name) = (Login::on(cluster.with_new_provider()?)?, unique("person"));
        let config = issuer.log_in(&name, client_login)?;
        scene.user(json!({ "auth-provider": { "name": "oidc", "config": config } }));
        Ok(Self {
            scene,
            issuer,
            name,
        })
    }

    fn config(&mut self) -> &mut Value {
        &mut self.scene.kubeconfig["users"][0]["user"]["auth-provider"]["config"]
    }

    fn session(&self) -> Result<(String, usize)> {
        self.issuer.session(&self.name).context("no session")
    }

    fn deletes(&self, run: Invocation) -> Result<()> {
        self.scene.deletes_as(&self.name, run)
    }

    fn kubectl(&self, kubeconfig: &Path) -> Result<Invocation> {
        Ok(Invocation::of(Tools::get()?.program("kubectl")?).env("KUBECONFIG", kubeconfig))
    }
}

#[test]
fn a_refresh_changes_only_the_tokens_in_the_file_and_kubectl_stays_logged_in() -> Result<()> {
    let mut person = Person::new(ClientLogin::Header)?;
    let old = person.config().clone();
    let yaml = person
        .kubectl(&person.scene.kubeconfig()?)?
        .args(["config", "view", "--raw"]);
    let before = format!("# Mine.\n{}unknown: [kept]\n", yaml.succeeds()?.stdout);
    let file = person.scene.files.write("dotfiles/config", &before)?;
    fs::set_permissions(&file, Permissions::from_mode(0o640))?;
    let link = person.scene.files.join("link");
    symlink(&file, &link)?;
    for _ in 0..2 {
        person.deletes(person.scene.run()?.env("KUBECONFIG", &link))?;
    }

    let ((refresh, count), after) = (person.session()?, fs::read_to_string(&file)?);
    assert_eq!(count, 1);
    let id = after
        .split('"')
        .find(|it| it.starts_with("eyJ"))
        .context("no id-token")?;
    let expected = before
        .replace(old.text("/id-token"), &format!("{id:?}"))
        .replace(old.text("/refresh-token"), &format!("{refresh:?}"));
    assert_eq!(after, expected);
    assert_eq!(file.metadata()?.permissions().mode() & 0o777, 0o640);
    assert!(link.is_symlink() && !link.with_extension("lock").exists());
    assert_eq!(
        fs::read_dir(person.scene.files.join("dotfiles"))?.count(),
        1
    );

    fs::write(&file, after.replace(id, old.text("/id-token")))?;
    person
        .kubectl(&link)?
        .args(["get", "--raw", "/api"])
        .succeeds()?;
    assert_eq!(person.session()?.1, 2);
    Ok(())
}

#[test]
fn the_provider_refreshes_with_a_login_in_the_form_and_an_authority_file() -> Result<()> {
    let mut person = Person::new(ClientLogin::Form)?;
    person
        .scene
        .files
        .write("idp.crt", person.issuer.authority().pem())?;
    person.config()["idp-certificate-authority-data"] = Value::Null;
    person.config()["idp-certificate-authority"] = "idp.crt".into();
    let stack = person
        .scene
        .stack(&format!("config_path = {:?}", person.scene.kubeconfig()?))?;
    let apply = stack.apply().env("TF_LOG_PROVIDER", "trace");
    apply
        .succeeds()?
        .mentions(&["refreshing the OIDC token"])
        .omits(&SECRETS);
    person.deletes(stack.destroy())?;
    assert_eq!(person.session()?.1, 1);
    Ok(())
}

#[test]
fn a_token_that_expires_mid_wait_is_refreshed() -> Result<()> {
    let mut person = Person::new(ClientLogin::Header)?;
    person.config()["id-token"] = person.issuer.id_token(&person.name, 15)?.into();
    person.scene.finishes_as(&person.name, || {
        eventually("it refreshes", || Ok(person.session()?.1 == 1))
    })
}

#[test]
fn processes_that_start_together_share_one_refresh_despite_a_stale_lock() -> Result<()> {
    let person = Person::new(ClientLogin::Header)?;
    let lock = person.scene.files.write("kubeconfig.lock", "")?;
    let runs = [
        person.scene.run()?,
        person.scene.run()?,
        person.scene.run()?,
    ];
    for running in runs.map(Invocation::spawn) {
        running?.succeeds()?;
    }
    let (refresh, count) = person.session()?;
    assert_eq!(count, 1);
    assert!(fs::read_to_string(lock.with_extension(""))?.contains(&refresh));
    assert!(lock.exists());
    Ok(())
}

#[test]
fn a_refresh_token_is_not_spent_if_the_next_could_not_be_saved() -> Result<()> {
    let person = Person::new(ClientLogin::Header)?;
    let run = person.scene.run()?;
    fs::set_permissions(person.scene.kubeconfig()?, Permissions::from_mode(0o400))?;
    run.fails()?.mentions(&["read-only"]).omits(&SECRETS);
    assert_eq!(person.session()?.1, 0);
    Ok(())
}

#[test]
fn a_failed_refresh_says_why_is_not_skipped_and_leaves_the_file() -> Result<()> {
    for (field, value, why) in [
        (
            "refresh-token",
            "refresh/secret-spent".into(),
            "invalid_grant",
        ),
        ("client-secret", "s3cret-wrong".into(), "invalid_client"),
        (
            "idp-certificate-authority-data",
            Authority::new()?.bundle(),
            "Check `idp-certificate-authority`",
        ),
    ] {
        let mut person = Person::new(ClientLogin::Header)?;
        person.config()[field] = value.into();
        let run = person.scene.run()?.env("TEARDOWN_ON_UNREACHABLE", "skip");
        run.fails()?
            .mentions(&["`auth-provider`", why])
            .omits(&SECRETS);
        let file = fs::read_to_string(person.scene.files.join("kubeconfig"))?;
        assert_eq!(file, person.scene.kubeconfig.to_string());
    }
    Ok(())
}

#[test]
fn a_token_beside_the_login_wins_and_nothing_is_refreshed() -> Result<()> {
    let mut person = Person::new(ClientLogin::Header)?;
    person.scene.kubeconfig["users"][0]["user"]["token"] = person.scene.token().into();
    person.scene.deletes(person.scene.run()?)?;
    assert_eq!(person.session()?.1, 0);
    Ok(())
}
