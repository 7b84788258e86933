// OpenClaw supplies these modules when it loads the plugin.
declare module "openclaw/plugin-sdk/channel-outbound";
declare module "openclaw/plugin-sdk/gateway-runtime";
