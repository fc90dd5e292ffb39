//! A copy of the example, an empty account, and the cluster that its EKS will hand out.

use std::fs;
use std::sync::Arc;

use crate::eks::{self, NAME};
use crate::inventory::Inventory;
use crate::moto::{Moto, REGION};
use crate::support::*;
use crate::{load_balancers, volumes};

pub const AWS_PROVIDER: [(&str, &str); 1] = [("terraform-provider-aws", "6.46.0")];

/// Stands in for the real chart, from the example's folder.
pub const CHART: &str = "../../whole-cluster/charts/aws-load-balancer-controller";

pub struct Scene {
    _controllers: Vec<Controller>,
    _eks: HttpsServer,
    pub stack: Stack,
    pub moto: Moto,
    pub pool: Arc<NodePool>,
    pub cluster: Cluster,
    /// Whom `aws eks get-token` logs in.
    pub admin: User,
    programs: Scratch,
    at_first: Inventory,
}

impl Scene {
    pub fn new(cli: Cli) -> Result<Self> {
        let cluster = Cluster::start()?;
        let pool = NodePool::serving(&cluster, &[""])
            .size(2)
            .termination(seconds(1));
        let pool = Arc::new(pool.managed_by_terraform().start()?);
        let admin = cluster.new_user()?;
        let eks = eks::follow(&cluster, pool.clone(), &admin)?;
        let moto = Moto::start(&cluster, &eks)?;
        let mut controllers = Vec::from(volumes::start(&cluster, &moto)?);
        controllers.push(load_balancers::start(&cluster, &moto));

        let stack = Stack::new(cli, BINARY)?;
        stack.offer_provider(&Tools::with(&AWS_PROVIDER)?, "aws")?;
        let stack = stack.example("cloud/eks", &prerequisites(&moto)?)?;
        stack.file("aws_override.tf", &provider_on(&moto))?;
        Ok(Self {
            _controllers: controllers,
            _eks: eks,
            programs: token_plugin(&admin)?,
            at_first: Inventory::of(&moto)?,
            stack,
            moto,
            pool,
            cluster,
            admin,
        })
    }

    pub fn with_local_chart(cli: Cli) -> Result<Self> {
        let scene = Self::new(cli)?;
        let chart = format!(
            "module \"load_balancer_controller\" {{\n  repository = null\n  chart = \"{CHART}\"\n}}\n"
        );
        scene.stack.file("chart_override.tf", &chart)?;
        Ok(scene)
    }

    /// Runs a command of the stack, which must succeed.
    pub fn run(&self, command: Invocation) -> Result<Output> {
        let path = format!("{}:{}", self.programs.display(), std::env::var("PATH")?);
        let command = self.moto.serve(command).env("PATH", path);
        command.limit(seconds(600)).succeeds()
    }

    /// Applies the stack. Then a team deploys, and the controllers make what it asks for.
    pub fn deploy(&self) -> Result<()> {
        self.run(self.stack.apply())?;
        let shop = fs::read_to_string(repository().join("tests/eks/shop.yaml"))?;
        self.cluster.apply(&shop)?;
        eventually("the controllers have made everything", || {
            let bindings = self.cluster.list(sim::aws::BINDINGS, "shop")?;
            let volumes = self
                .moto
                .list("ec2.describe_volumes", json!({}), "/Volumes")?;
            Ok(bindings.len() == 2 && volumes.len() == 1)
        })
    }

    /// How many of each kind the account has gained.
    pub fn made(&self) -> Result<Vec<(&'static str, usize)>> {
        Ok(Inventory::of(&self.moto)?.since(&self.at_first))
    }
}

/// Makes what the example expects to exist, and returns its variables.
fn prerequisites(moto: &Moto) -> Result<Value> {
    let document =
        |statement: Value| json!({ "Version": "2012-10-17", "Statement": [statement] }).to_string();
    let trust = document(
        json!({ "Effect": "Allow", "Action": "sts:AssumeRole", "Principal": { "AWS": "123456789012" } }),
    );
    let rights =
        document(json!({ "Effect": "Allow", "Action": "elasticloadbalancing:*", "Resource": "*" }));
    let role = json!({ "RoleName": "deployer", "AssumeRolePolicyDocument": trust });
    let policy = json!({ "PolicyName": "load-balancers", "PolicyDocument": rights });
    Ok(json!({
        "admin_role_arn": moto.text("iam.create_role", role, "/Role/Arn")?,
        "load_balancer_policy_arn": moto.text("iam.create_policy", policy, "/Policy/Arn")?,
    }))
}

/// `AWS_ENDPOINT_URL` covers every service. Those in use are named too, so that the folder that
/// `TEARDOWN_TEST_KEEP` leaves cannot reach a real account.
fn provider_on(moto: &Moto) -> String {
    let url = moto.url();
    format!(
        r#"provider "aws" {{
  access_key              = "made-up"
  secret_key              = "made-up"
  skip_metadata_api_check = true

  endpoints {{
    ec2 = "{url}"
    eks = "{url}"
    iam = "{url}"
    sts = "{url}"
  }}
}}
"#
    )
}

/// A folder with an `aws` that knows only `eks get-token`, for this cluster.
fn token_plugin(user: &User) -> Result<Scratch> {
    let credential = json!({
        "apiVersion": "client.authentication.k8s.io/v1beta1",
        "kind": "ExecCredential",
        "status": { "token": user.token },
    });
    let expected = format!("eks get-token --output json --region {REGION} --cluster-name {NAME}");
    let folder = Scratch::new("programs")?;
    folder.script(
        "aws",
        &format!("[ \"$*\" = '{expected}' ] && echo '{credential}'"),
    )?;
    Ok(folder)
}
