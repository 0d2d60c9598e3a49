let token = "q7ZkP2vXw9LmT4bNc8RdY1sHf6Jg"
let jwt = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJzYW0ifQ." + token
