vendor_drivers: ["*.csi.oraclecloud.com"]
