-- Runs before a retry is sent. x-lintel-received counts the bytes that earlier attempts got back.
function envoy_on_request(handle)
  local headers = handle:headers()
  local received = headers:get("x-lintel-received")
  headers:remove("x-lintel-received")
  headers:remove("x-envoy-is-timeout-retry")
  if received ~= "0" then
    handle:respond({[":status"] = "502", ["content-type"] = "text/plain"}, "Bad Gateway\n")
  end
end
