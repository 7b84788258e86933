import { Auth, HTTPException } from "@langchain/langgraph-sdk/auth";

export const auth = new Auth().authenticate(async (request: Request) => {
  if (request.headers.get("x-api-key") !== process.env.API_KEY) {
    throw new HTTPException(401, { message: "Wrong key" });
  }
  return { identity: "owner", permissions: [] };
});
